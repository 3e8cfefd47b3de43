"""How a user's own code is read."""

import torch

from tfdegen import models, plugins
from tfdegen.lesion import Lesion, lesioned

CLASS = "class Mine:\n    name: str = 'mine'\n\n    def ask(self):\n        return 1\n"
# `Array` stands for a type that is imported only under TYPE_CHECKING.
ANNOTATED = """
import torch

class Network(torch.nn.Sequential):
    def forward(self, values: Array) -> Array:
        return super().forward(values)

def score(images: Array, sentences: Array) -> Array:
    return [1.0] * len(sentences)
"""


def identity_of(path, source):
    path.write_text(source)
    return plugins.identity(plugins.load(path).Mine)


def test_a_class_keeps_its_identity_when_it_moves_in_its_file_but_not_when_it_changes(tmp_path):
    first = identity_of(tmp_path / "first.py", CLASS)
    moved = identity_of(tmp_path / "moved.py", "OTHER = 1\n\n" + CLASS)
    changed = identity_of(tmp_path / "changed.py", CLASS.replace("return 1", "return 2"))
    assert first | {"__module__": None} == moved | {"__module__": None}
    assert first["ask"] != changed["ask"]


def test_annotations_need_not_name_anything_that_exists(tmp_path):
    (path := tmp_path / "annotated_model.py").write_text(ANNOTATED)
    assert list(models.open_model(f"{path}:score").abilities) == ["agree"]
    network = plugins.load(path).Network(torch.nn.Identity())
    with lesioned(network, Lesion("attenuation", 0.75, "0")):
        assert network(torch.ones(1, 2)).tolist() == [[0.25, 0.25]]
