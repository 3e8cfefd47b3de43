import numpy as np
import pytest

from tfdegen.shapeworld import Dataset

torch = pytest.importorskip("torch")
from tfdegen.shapeworld.pytorch import SceneDataset  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


def indices(loader):
    return sorted(index for batch in loader for index in batch["index"].tolist())


def test_no_example_comes_twice_whatever_the_workers():
    scenes = SceneDataset("oneshape", 7)

    def loader(workers, **options):
        return torch.utils.data.DataLoader(scenes, batch_size=2, num_workers=workers, **options)

    lasting = loader(2, persistent_workers=True)
    passes = [loader(2), loader(0), loader(3), lasting, lasting]
    assert [index for each in passes for index in indices(each)] == list(range(35))
    scenes.set_epoch(1)
    assert indices(lasting) == list(range(7, 14))


def test_distributed_processes_get_equal_shares_of_their_own(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    seen = []
    for rank in (0, 1):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        scenes = SceneDataset("oneshape", 3)
        seen += [example["index"] for epoch in range(2) for example in scenes]
    assert sorted(seen) == list(range(12))


def test_a_test_split_is_the_generators_own_each_time():
    expected = Dataset.load("spatial").batch(range(4), split="test", seed=2)
    loader = torch.utils.data.DataLoader(SceneDataset("spatial", 4, split="test", seed=2), 4)
    for (batch,) in (loader, loader):
        assert np.allclose(batch["image"].permute(0, 2, 3, 1).numpy() * 255, expected.images)
        assert batch["caption"] == expected.captions.tolist()
        assert batch["agreement"].tolist() == expected.labels.tolist()
