"""The manual: its links hold, its reference is current, and its code runs unless marked as slow."""

import ast
import csv
import importlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import manual_pages
from tests.formats import forms
from tests.manual_pages import PAGES, ROOT
from tfdegen import binary, cli, config, lesion
from tfdegen.evaluations import evaluation
from tfdegen.reporting.chat import Utterance, write_chat
from tfdegen.scoring.measures import measure
from tfrecords_builder import cli as builder

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
# A later flag takes the place of an earlier one.
SMALLER = {
    "evaluate": ["--count=30"],
    "sweep": ["--count=30", "--nomatch"],
    "recover": ["--set=training.steps=2"],
    "cohort": ["--patients=2", "--pictures=10"],
    "probe": ["--count=3", "--phenomena=color,shape"],
    "score": ["--nometeor"],
}
FEWER_LESIONS = {"--lesions=all_kinds": "--lesions=dropout"}
SAID = ["a dog runs on the grass", "the cat is up a tree", "she calls him", "a man has a ladder"]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", manual_pages.prose(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in manual_pages.anchors(path), f"{target}#{anchor}"


def test_the_contents_lead_to_every_page():
    contents = ROOT / "docs/README.md"
    linked = {contents.parent / each for each in re.findall(r"\]\((.*?)\)", contents.read_text())}
    assert set(contents.parent.rglob("*.md")) - linked == {contents}


@each_page
def test_all_code_parses_with_real_flags_and_keys(page):
    for block in manual_pages.blocks(page):
        if block.language == "python":
            ast.parse(block.text)
        for program, *words in block.commands():
            name = f"tfdegen.bin.{words.pop(0)}" if program == "tfdegen" else builder.__name__
            values = binary.flags_of(importlib.import_module(name))
            values([program, *words])
            if "config" in values and values.config and not values.config.endswith(".yaml"):
                assert config.load(values.config, values.set).task


def test_the_reference_is_what_the_code_says(tmp_path):
    subprocess.run([sys.executable, "-m", "tools.reference", tmp_path], cwd=ROOT, check=True)
    written, kept = (
        {path.name: path.read_text(encoding="utf-8").splitlines() for path in folder.iterdir()}
        for folder in (tmp_path, ROOT / "docs/reference")
    )
    assert written == kept, "run `make docs`"
    unexplained = [row for row in kept["config.md"] + kept["measures.md"] if row.endswith("|  |")]
    assert not unexplained, "give each key a comment above its field, and each measure a meaning"


def test_every_kind_of_lesion_is_explained():
    page = (ROOT / "docs/lesions.md").read_text(encoding="utf-8")
    own = [name for name, kind in lesion.KINDS.items() if "tfdegen." in kind.function.__module__]
    assert [name for name in own if f"| `{name}` |" not in page] == []


def write_transcripts(folder):
    folder.mkdir()
    for number in range(3):
        said = [Utterance(" ".join(SAID[number:]), picture="Cat")]
        write_chat(folder / f"{number}.cha", said, lesion="intact")


def write_tables():
    rows = [["Foto", "Deutsch"], ["a.jpg", "ein Hund"], ["b.jpg", "eine Katze"]]
    Path("refs.xlsx").write_bytes(forms.workbook(captions=rows))
    Path("mine.csv").write_text("image,greedy,beam3\na.jpg,ein,ein Hund\nb.jpg,ein,eine Maus\n")


def write_features():
    names = [f"{number}.jpg" for number in range(30)]
    Path("captions.csv").write_text("image,caption\n" + "".join(f"{n},a dog\n" for n in names))
    np.savez("mine.npz", file_name=names, features=np.eye(30))


def write_references():
    images = [{"id": 42, "file_name": "42.jpg"}]
    annotations = [{"id": 1, "image_id": 42, "caption": SAID[0]}]
    document = {"images": images, "annotations": annotations}
    Path("captions_val2014.json").write_text(json.dumps(document))


def fill_sheet():
    with Path("scenes/validation/sheet.csv").open(encoding="utf-8-sig") as blank:
        rows = [row | {"caption": "There is a red square."} for row in csv.DictReader(blank)]
    with Path("filled.csv").open("w", newline="") as filled:
        writer = csv.DictWriter(filled, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def swept(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    flags = [f"--workdir={demo}", f"--output_dir={folder}", *SMALLER["sweep"]]
    assert cli.main(["sweep", *flags]) == 0
    return folder


@pytest.fixture
def supply(request, tmp_path, monkeypatch):
    """Makes the files that some code names, and that its page takes the reader to have."""
    monkeypatch.chdir(tmp_path)

    def copy(fixture, part=""):
        return lambda path: shutil.copytree(request.getfixturevalue(fixture) / part, path)

    makers = {
        "runs/demo": copy("demo"),
        "runs/kinds": copy("swept"),
        "runs/gru": copy("toy_run"),
        "runs/speaker": copy("demo", "clinic"),
        "runs/naming": copy("naming_run"),
        "serving/captioner": copy("demo", "export"),
        **dict.fromkeys(("transcripts", "controls", "aphasia"), write_transcripts),
        **dict.fromkeys(("scene.png", "photograph.jpg"), Image.new("RGB", (64, 64), "red").save),
        "session.csv": lambda path: path.write_text("target,response\ncat,dog\n"),
        "my_sentences.txt": lambda path: path.write_text("There is a red square.\n" * 1000),
        "refs.xlsx": lambda _: write_tables(),
        "mine.npz": lambda _: write_features(),
        "captions_val2014.json": lambda _: write_references(),
        "filled.csv": lambda _: fill_sheet(),
    }

    def make(code):
        for name, maker in makers.items():
            if re.search(rf"(?<![\w.-]){name}(?![\w=])", code) and not Path(name).exists():
                maker(Path(name))

    return make


@pytest.fixture
def _registries_restored():
    """The pages add kinds, measures and evaluations."""
    kinds, measures = dict(lesion.KINDS), dict(measure._registered)
    evaluations = list(evaluation._REGISTERED)
    yield
    for table, before in ((lesion.KINDS, kinds), (measure._registered, measures)):
        table.clear()
        table.update(before)
    evaluation._REGISTERED[:] = evaluations
    sys.modules.pop("my_model", None)


def runnable(page):
    return [
        block
        for block in manual_pages.blocks(page)
        if "not run" not in block.marks
        and (block.language == "python" or block.commands() or "file" in block.marks)
    ]


@pytest.mark.usefixtures("_registries_restored")
@pytest.mark.parametrize(
    "page", list(filter(runnable, PAGES)), ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_code_runs_from_top_to_bottom(page, supply, capsys):
    names = {"__name__": "__manual__"}
    for block in runnable(page):
        if "file" in block.marks:
            Path(block.marks["file"]).write_text(block.shortened(), encoding="utf-8")
        elif block.language == "python":
            supply(block.text)
            exec(block.shortened(), names)
        for program, *words in block.commands(shortened=True):
            supply(" ".join(word for word in words if not word.startswith("--output_dir")))
            words = [FEWER_LESIONS.get(word, word) for word in words] + SMALLER.get(words[0], [])
            capsys.readouterr()
            status = (cli if program == "tfdegen" else builder).main(words)
            printed, errors = capsys.readouterr()
            assert (status, bool(printed)) == (0, True), f"{' '.join(words)}\n{errors}"
    if page.name == "python.md":
        assert (len(names["rows"]), tuple(names["states"].shape)) == (2, (8, 64))
