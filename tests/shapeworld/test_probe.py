import functools
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.shapeworld import reference
from tfdegen.jobs.probe import probe
from tfdegen.shapeworld.generation import suites
from tfdegen.shapeworld.generation.phenomena import PHENOMENA
from tfdegen.shapeworld.generation.suites import Suite

SUITE = Suite(pairs=20)
COLOR_TESTS = {"color", "binding", "same_color", "withheld"}
generated = functools.cache(lambda: suites.generate(SUITE))
# Finds each colour that a caption names among the pixels, and ignores every other word.
MODEL = """
import numpy as np

HUES = dict(red=4, green=2, blue=1, yellow=6, magenta=5, cyan=3, gray=7)

def hues(images, captions):
    print("thinking")
    assert images.dtype == np.uint8 and images.shape[1:] == (64, 64, 3)
    top = images.max(axis=3, keepdims=True)
    codes = ((images == top) & (top > 60)) @ [4, 2, 1]
    return [
        all((code == hue).sum() > 8 for name, hue in HUES.items() if name in caption)
        for code, caption in zip(codes, captions)
    ]

logits = lambda images, captions: [3.5] * len(images)
short = lambda images, captions: [1]
"""


@pytest.fixture
def exported(tfdegen, tmp_path):
    flags = ["--export", "--count=5", "--seed=3", "--phenomena=color,above"]
    assert tfdegen("probe", *flags, f"--output_dir={tmp_path / 'suite'}")[0] == 0
    lines = (tmp_path / "suite/test/metadata.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


@pytest.fixture
def score_file(tfdegen, tmp_path):
    def run(name, text, *flags):
        (tmp_path / name).write_text(text)
        paths = [f"--predictions={tmp_path / name}", f"--suite={tmp_path / 'suite'}"]
        return tfdegen("probe", *paths, f"--output_dir={tmp_path / 'out'}", "--json", *flags)

    return run


@pytest.mark.parametrize("name", PHENOMENA)
def test_a_pair_is_minimal_and_labelled_as_a_separate_evaluator_would(name):
    pairs = generated()[name]
    records, images = pairs.worlds.to_records(), pairs.images(slice(None))
    for caption, record, label in zip(pairs.captions, records, pairs.labels, strict=True):
        # The separate evaluator knows "the right square" only as a subject.
        if side := re.fullmatch(r"The left \w+ is (.+) the right \w+\.", caption):
            left, right = sorted(record["entities"], key=lambda entity: entity["center"]["x"])
            assert reference.RELATION[side[1]](left, right) == label
        else:
            assert reference.is_true(caption, record) == label
    assert pairs.captions[::2] == pairs.captions[1::2]
    assert (pairs.labels[::2] != pairs.labels[1::2]).all()
    assert 0 < pairs.labels[::2].mean() < 1
    assert (images[::2] != images[1::2]).any(axis=(1, 2, 3)).all()
    for first, second in zip(records[::2], records[1::2], strict=True):
        assert first["entities"][2:] == second["entities"][2:]
    shows_withheld = (pairs.worlds.combination == 2).any(axis=1)
    assert np.array_equal(shows_withheld, pairs.labels & (name == "withheld"))


def test_a_pair_does_not_depend_on_the_size_of_the_suite():
    few = suites.generate(Suite(pairs=3, phenomena=("counting",)))["counting"]
    assert few.names == generated()["counting"].names[:6]
    assert np.array_equal(few.images(slice(6)), generated()["counting"].images(slice(6)))


def test_colour_blindness_fails_just_the_colour_tests_and_words_alone_are_at_chance(tmp_path):
    result = probe("color_blind", tmp_path, SUITE, baseline="caption_only", threshold=0.999)
    assert set(result["below_threshold"]) == COLOR_TESTS
    assert result["phenomena"]["color"]["yes_bias"] == 0.5
    for scores in result["baseline"]["phenomena"].values():
        assert (scores["accuracy"], scores["pair_accuracy"]) == (0.5, 0)
    shape = result["comparison"]["phenomena"]["shape"]
    assert (shape["difference"], shape["p_value"]) == (0.5, pytest.approx(2 * 0.5**20))
    page = (tmp_path / "report.html").read_text()
    assert set(re.findall(r"<h3>(\w+), pair", page)) == COLOR_TESTS


def test_a_function_is_tested_without_tensorflow_and_the_threshold_sets_the_status(tmp_path):
    (tmp_path / "mine.py").write_text(MODEL + "import sys; assert 'tensorflow' not in sys.modules")
    code = "import sys; from tfdegen import cli\ntry: cli.main()\n"
    code += "finally: print('tensorflow' in sys.modules, file=sys.stderr)"
    command = [sys.executable, "-P", "-c", code, "probe", "--model=mine:hues", "--output_dir=out"]
    command += ["--count=30", "--phenomena=color,shape", "--json", "--threshold=0.7"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    result = json.loads(done.stdout)
    assert result["phenomena"]["color"]["accuracy"] > 0.95
    assert result["phenomena"]["shape"]["accuracy"] == 0.5
    assert done.returncode == 1
    assert done.stderr.endswith("failed the threshold of 0.7: shape\nFalse\n")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("{}/probed.py:logits", "returned 3.5"),
        ("{}/probed.py:short", "one score each"),
        ("{}/probed.py:absent", "no function 'absent'"),
        ("no_such_module:f", "cannot load"),
        ("oracel", "give MODULE:FUNCTION"),
    ],
)
def test_a_bad_model_gets_one_line_and_does_not_claim_the_folder(
    tfdegen, tmp_path, monkeypatch, model, message
):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "probed.py").write_text(MODEL)
    flags = ["probe", "--count=2", "--phenomena=color", f"--output_dir={tmp_path / 'out'}"]
    status, _, error = tfdegen(*flags, f"--model={model.format(tmp_path)}")
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
    assert tfdegen(*flags, "--model=oracle", "--threshold=1")[0] == 0
    assert "other models" in tfdegen(*flags, "--model=caption_only")[2]


def test_an_exported_suite_is_the_one_that_a_function_sees(exported, tmp_path):
    pairs = suites.generate(Suite(pairs=5, seed=3, phenomena=("color",)))["color"]
    for entry, image, caption in zip(
        exported, pairs.images(slice(10)), pairs.captions, strict=False
    ):
        assert np.array_equal(Image.open(tmp_path / "suite/test" / entry["file_name"]), image)
        assert entry["caption"] == caption
        assert reference.is_true(caption, entry["world"]) == entry["agreement"]


def test_missing_and_duplicate_predictions_are_named_and_not_wrong(exported, score_file, tmp_path):
    rows = [f"{entry['file_name']};{int(entry['agreement'])},0" for entry in exported]
    text = "\n".join(["My model", "File Name;Score", *rows[1:], rows[2], "<b>.png;1", ";"])
    status, output, error = score_file("p.csv", text)
    result, names = json.loads(output), [entry["file_name"] for entry in exported]
    assert (status, result["missing"], result["duplicate"]) == (0, names[:1], names[2:3])
    assert all(name in error for name in (names[0], names[2], "<b>.png"))
    color = result["phenomena"]["color"]
    assert (color["accuracy"], color["pair_accuracy"], color["pairs"]) == (1, 1, 3)
    assert "&lt;b&gt;.png" in (tmp_path / "out/report.html").read_text()
    with pytest.raises(SystemExit, match="1"):
        score_file("p.csv", text, "--threshold=0.5")


def test_a_phenomenon_with_no_predictions_is_undefined(exported, score_file):
    scores = {entry["file_name"]: 1 - entry["agreement"] for entry in exported[:10]}
    result = json.loads(score_file("p.json", json.dumps(scores), "--baseline=oracle")[1])
    assert [each["accuracy"] for each in result["phenomena"].values()] == [0, None]
    assert result["comparison"]["overall"]["difference"] == -1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file_name,score\n{},7", "line 2: '7' is not from 0 to 1"),
        ("file_name,score\n{},0,7", "line 2: more cells than headers"),
        ("file_name,score\nother.png,1", "--suite"),
        ("{},1", "found no header"),
    ],
)
def test_bad_predictions(exported, score_file, text, message):
    status, _, error = score_file("p.csv", text.format(exported[0]["file_name"]))
    assert status == 2
    assert message in error
