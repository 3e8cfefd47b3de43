import functools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.shapeworld import reference
from tfdegen.errors import UserError
from tfdegen.jobs.probe import probe
from tfdegen.lesion import Lesion
from tfdegen.probing.exporting import export
from tfdegen.shapeworld.generation import suites
from tfdegen.shapeworld.generation.phenomena import PHENOMENA
from tfdegen.shapeworld.generation.suites import Suite
from tfdegen.store.folder import RECORD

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

endless = lambda images, captions: [np.inf] * len(images)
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
        ("{}/probed.py:endless", "returned inf"),
        ("{}/probed.py:short", "one score each"),
        ("{}/probed.py:absent", "no function 'absent'"),
        ("no_such_module:f", "cannot load"),
        ("oracel", "give a Hugging Face OWNER/NAME, MODULE:FUNCTION"),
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
        ("file_name,score\n{},seven", "line 2: the score must be a number"),
        ("file_name,score\n{},0,7", "line 2: more cells than headers"),
        ("file_name,score\nother.png,1", "--suite"),
        ("{},1", "found no header"),
    ],
)
def test_bad_predictions(exported, score_file, text, message):
    status, _, error = score_file("p.csv", text.format(exported[0]["file_name"]))
    assert status == 2
    assert message in error


SMALL = Suite(pairs=8, phenomena=("color", "above"))


class Knowing:
    """Gives each true image one score and each false one another, and a little for its pixels."""

    def __init__(self, true, false, spread=0.001, fails_after=None):
        self.true, self.false, self.spread, self.fails_after = true, false, spread, fails_after
        self.labels, self.asked = {}, 0
        for pairs in suites.generate(SMALL).values():
            images = map(np.ndarray.tobytes, pairs.images(slice(None)))
            self.labels.update(zip(images, pairs.labels, strict=True))

    def __call__(self, images, captions):
        if self.fails_after and self.asked >= self.fails_after:
            raise KeyboardInterrupt
        self.asked += len(images)
        truths = [self.labels[image.tobytes()] for image in images]
        noise = images.mean(axis=(1, 2, 3)) / 255 * self.spread
        return np.where(truths, self.true, self.false) + noise


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and RECORD not in path.parts]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize(("true", "false"), [(-3, -12), (0.002, 0.0001), (0.99, 0.7)])
def test_a_model_with_no_threshold_is_reported_and_gated_by_ranking(true, false, tmp_path):
    result = probe(Knowing(true, false), tmp_path, SMALL, baseline="caption_only", threshold=0.9)
    assert (result["measure"], result["overall"]["ranking"], result["passed"]) == (
        "ranking",
        1,
        True,
    )
    assert result["overall"]["ranking_low"] < 0.95
    assert result["overall"]["accuracy"] == (None if true < 0 else 0.5)
    compared = result["comparison"]["overall"]
    assert (compared["difference"], compared["p_value"]) == (0.5, pytest.approx(2 * 0.5**16))
    assert ", pair " not in (tmp_path / "report.html").read_text()


def test_probabilities_are_gated_by_accuracy_and_any_model_can_be(tmp_path):
    assert probe(Knowing(0.8, 0.2), tmp_path / "a", SMALL)["measure"] == "accuracy"
    result = probe(Knowing(0.9, 0.7), tmp_path / "b", SMALL, threshold=0.9, measure="accuracy")
    assert result["below_threshold"] == ["color", "above"]
    with pytest.raises(UserError, match="outside 0 to 1"):
        probe(Knowing(5, -5), tmp_path / "c", SMALL, measure="accuracy")


def test_a_probe_resumes_and_ends_as_an_unbroken_one(tmp_path):
    probe(Knowing(2, -1), tmp_path / "whole", SMALL, batch_size=4)
    with pytest.raises(KeyboardInterrupt):
        probe(Knowing(2, -1, fails_after=22), tmp_path / "broken", SMALL, batch_size=4)
    probe(model := Knowing(2, -1), tmp_path / "broken", SMALL, batch_size=4)
    assert model.asked == 32 - 22 + 4  # and each phenomenon's first pair again
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


@pytest.mark.parametrize("spread", [0, 0.001], ids=["yes or no", "graded"])
def test_a_function_that_has_changed_under_its_name_is_asked_again(spread, tmp_path):
    assert probe(Knowing(1 - spread, 0, spread), tmp_path, SMALL)["overall"]["accuracy"] == 1
    changed = Knowing(1 - spread, 0, spread)
    # A model of yes and no may change where a sample does not look.
    for image in list(changed.labels)[-16:] if spread else list(changed.labels)[-2:]:
        changed.labels[image] = not changed.labels[image]
    assert probe(changed, tmp_path, SMALL)["overall"]["accuracy"] == (0.5 if spread else 30 / 32)


def test_an_earlier_probe_is_a_baseline(tfdegen, tmp_path):
    earlier = probe(Knowing(-1e-9, -2e-9, 0), tmp_path / "earlier", SMALL)
    flags = ["probe", "--model=color_blind", f"--baseline={tmp_path / 'earlier'}", "--json"]
    same = [f"--suite={tmp_path / 'earlier'}", f"--output_dir={tmp_path / 'later'}"]
    result = json.loads(tfdegen(*flags, *same)[1])
    assert result["baseline"]["phenomena"] == earlier["phenomena"]
    assert result["comparison"]["measure"] == "ranking"
    assert [each["difference"] for each in result["comparison"]["phenomena"].values()] == [-0.5, 0]
    other = ["--seed=1", "--count=2", "--phenomena=color", f"--output_dir={tmp_path / 'other'}"]
    assert f"--suite={tmp_path / 'earlier'}" in tfdegen(*flags, *other)[2]


def test_changed_predictions_are_scored_again(exported, score_file):
    for scale, ranking in [(40, 1), (-40, 0)]:
        scores = {entry["file_name"]: scale * entry["agreement"] - 3 for entry in exported}
        assert (
            json.loads(score_file("p.json", json.dumps(scores))[1])["overall"]["ranking"] == ranking
        )


@pytest.mark.parametrize("is_format_1", [False, True])
def test_an_export_restores_deleted_images_and_keeps_a_users_files(is_format_1, tmp_path):
    folder = export(SMALL, tmp_path)
    (folder / "scores.csv").write_text("mine")
    before, (first, second, *_) = contents(tmp_path), folder.glob("*.png")
    if is_format_1:
        shutil.rmtree(tmp_path / RECORD)
    first.unlink()
    export(SMALL, tmp_path)
    assert contents(tmp_path) == before
    second.write_text("mine")
    with pytest.raises(UserError, match="would be lost"):
        export(SMALL, tmp_path)


def test_a_probe_of_format_1_is_made_again_and_a_users_files_stay(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(UserError, match="would be lost"):
        probe("oracle", tmp_path, SMALL)
    (tmp_path / "results.csv").rename(tmp_path / ".partial-x")
    stored = Path(__file__).parents[1] / "stored/version_1/probe"
    folder = shutil.copytree(stored, tmp_path / "old")
    earlier, suite = json.loads((folder / "results.json").read_text()), Suite(2, 0, ("color",))
    with pytest.raises(UserError, match="other models"):
        probe("oracle", folder, suite)
    result = probe("color_blind", folder, suite)
    assert result["overall"]["accuracy"] == earlier["overall"]["accuracy"]
    probe("oracle", tmp_path, SMALL)
    assert (tmp_path / ".partial-x").read_text() == "mine"


class Matcher:
    """As much of a `Model` as the probe uses. Its scores happen to lie either side of 0.5."""

    name, abilities = "matcher", ("match",)

    def __init__(self, weights):
        self.weights, self.function, self.lesions = weights, Knowing(0.7, 0.3), None

    def predict(self, ability, stimuli, lesions):
        self.lesions = lesions
        return {"score": self.function(stimuli[0]["images"], stimuli[0]["sentences"])}

    def identity(self):
        return {"weights": self.weights}

    def notes(self):
        return ["unfinished"]

    def check(self, lesions, abilities):
        assert abilities == ["match"]


def test_a_network_takes_several_lesions_and_is_asked_again_only_if_its_weights_change(tmp_path):
    lesions = [Lesion("noise", 1), Lesion("pruning", 0.5)]
    for weights, asked in [("first", 32), ("first", 0), ("second", 32)]:
        result = probe(model := Matcher(weights), tmp_path, SMALL, lesion=lesions)
        assert (result["measure"], model.function.asked) == ("ranking", asked)
    assert list(model.lesions) == lesions
    assert "matcher (noise 1 + pruning 0.5) is unfinished" in (tmp_path / "report.html").read_text()
    with pytest.raises(UserError, match="other models"):
        probe(model, tmp_path, SMALL, lesion=lesions[:1])
