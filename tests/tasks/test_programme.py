"""The game, the "most" experiment, probing a run, and testing one on a sheet of sentences."""

import csv
import json
import shutil

import numpy as np
import pytest

from tests.toys import ask, serve
from tfdegen import config, evaluations, models
from tfdegen.errors import UserError
from tfdegen.evaluations.validation import Validation
from tfdegen.jobs.evaluate import evaluate
from tfdegen.jobs.export import export
from tfdegen.jobs.most import most
from tfdegen.jobs.probe import probe
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion, Series, Study
from tfdegen.models.run import RunModel
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.shapeworld.generation.suites import Suite
from tfdegen.shapeworld.world import rendering
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue

BRIEF = ["training.batch_size=16", "training.validation_examples=32", "training.warmup_steps=0"]
SMALL = ["model.units=48", "model.embedding_size=16"]
TINY = "worlds: {objects: [1, 1], resolution: 16, size: [0.4, 0.5]}\n"
LARGE = TINY.replace("}", ", colors: [red, blue], shapes: [square, cross]}")
ONE_OBJECT = (
    "worlds: {objects: [1, 1], resolution: 16, colors: [red, blue], shapes: [square, cross]}"
)


def trained(tmp_path_factory, name, dataset, *changes):
    folder = tmp_path_factory.mktemp("programme")
    (folder / "data.yaml").write_text(dataset)
    changes = [*BRIEF, f"data.dataset={folder / 'data.yaml'}", *changes]
    train(config.load(name, changes), folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """Three seeds. Now and then a code divides pictures of noise too, by the luck of rounding."""
    # On fewer pixels, noise has a colour, which a code can carry.
    dataset = TINY.replace("16", "32") + "withheld: {combinations: [red triangle]}"
    changes = ["training.steps=200", "model.length=2"]
    return [
        trained(tmp_path_factory, "shapeworld/game", dataset, *changes, f"seed={seed}")
        for seed in range(3)
    ]


@pytest.fixture(scope="module")
def game(games):
    return games[0]


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """It learns colours, and nothing of shapes."""
    dataset = TINY + "captions: {false_captions: {color: 1}}"
    return trained(tmp_path_factory, "shapeworld/multishape_best", dataset, "training.steps=150")


def test_the_players_find_a_code_that_a_lesion_of_the_sender_destroys(game):
    _, scores = evaluate(game, count=400)
    assert scores["success"] > 0.85
    assert scores["message_entropy"] > 2
    assert scores["topographic_similarity_low"] > 0
    _, blind = evaluate(game, lesion=Lesion("attenuation", 1, "features"), count=400)
    assert blind["message_entropy"] == 0
    assert blind["success"] == pytest.approx(0.5, abs=0.08)


def test_the_code_does_not_serve_for_pictures_of_noise(games):
    noise = [evaluate(game, "noise", count=400)[1] for game in games]
    assert np.mean([each["success"] for each in noise]) < 0.7
    assert {each["topographic_similarity"] for each in noise} == {None}


def test_the_exported_players_say_what_the_run_says(game, tmp_path):
    task = models.load_run(game)
    rounds = task.data.stimuli("withheld", np.arange(6))["images"]
    image, distractor = ([rendering.png(each) for each in rounds[:, n]] for n in (0, 1))
    served = serve(export(game, tmp_path), image=image, distractor=distractor)
    for name, values in ask(task, "withheld", np.arange(6), Lesion()).items():
        assert np.array_equal(served[name], values)


def test_a_run_is_probed(colours, tmp_path):
    suite = Suite(pairs=40, phenomena=("color", "above"), resolution=16)
    result = probe(str(colours), tmp_path / "out", suite)["phenomena"]
    assert result["color"]["ranking"] > 0.75 > result["above"]["accuracy"]
    with pytest.raises(UserError, match="resolution=16"):
        probe(str(colours), tmp_path / "other", Suite(pairs=1, phenomena=("color",)))


def test_a_filled_sheet_becomes_a_test_split(colours, tfdegen, tmp_path):
    """The sentences are model-written, from one pattern."""
    scenes, written = tmp_path / "scenes", tmp_path / "written"
    flags = [f"--dataset={colours.parent / 'data.yaml'}", "--count=41", "--split=validation"]
    assert tfdegen("generate", *flags, "--format=sheet", f"--output_dir={scenes}")[0] == 0
    lines = (scenes / "validation/metadata.jsonl").read_text().splitlines()
    with (scenes / "validation/sheet.csv").open() as sheet:
        rows = list(csv.DictReader(sheet))
    assert {row["caption"] for row in rows} == {""}
    with (tmp_path / "results.csv").open("w", newline="") as results:
        writer = csv.writer(results)
        writer.writerow(
            ["AssignmentStatus", "Input.file_name", "Input.agreement", "Answer.caption"]
        )
        for number, (row, line) in reversed(list(enumerate(zip(rows, lines, strict=True)))):
            caption = json.loads(line)["caption"]
            text = "" if number == 40 else f'Look, "{caption}"\n(both)' if number % 2 else caption
            writer.writerow(["Approved", row["file_name"], row["agreement"], text])
        writer.writerow(["Rejected", "000000.png", 1, "asdf"])
        writer.writerow(["Approved", "000000.png", 1, "There is no shape."])
    flags = [f"--sheet={tmp_path / 'results.csv'}", f"--data_dir={scenes}", "--author=a model"]
    summary = json.loads(tfdegen("collect", *flags, f"--output_dir={written}", "--json")[1])
    assert (summary["sentences"], summary["skipped_rows"]) == (41, 2)
    assert summary["unknown"] == {"look": 20, "both": 20}
    assert [each["caption"] for each in summary["disputed"]] == ["There is no shape."]
    split, scores = evaluate(colours, data_dir=written)
    assert (split, scores["unknown_word_rate"]) == ("test", 40 / 244)
    assert scores["untrained_word_rate"] == 2 / 244
    assert min(scores["accuracy_known_words"], scores["accuracy_unknown_words"]) > 0.75


def test_the_most_experiment_finds_a_blind_network_at_chance(tmp_path_factory, tmp_path):
    dataset = "{worlds: {resolution: 24}, dots: {area_controlled: 0}, "
    dataset += "captions: {constructions: {proportion: 1}}}"
    run = trained(tmp_path_factory, "shapeworld/most", dataset, "training.steps=250")
    study = Study((Series("attenuation", (0, 1), "features"),))
    rows = most(run, tmp_path / "out", study, count=150, area_controlled=0)
    assert [row["condition"] for row in rows] == ["intact", "attenuation@features 1"] * 4
    for intact, blind in zip(rows[::2], rows[1::2], strict=True):
        assert blind["accuracy"] < 0.62 < intact["accuracy"]
        assert intact["weber_fraction_high"] < blind["weber_fraction_low"]
    with (tmp_path / "out/ratios.csv").open() as table:
        assert sum(int(row["trials"]) for row in csv.DictReader(table)) == 8 * 150
    # As format 1 left it: no record, and a study with fewer keys.
    shutil.rmtree(tmp_path / "out/.tfdegen")
    request = json.loads((tmp_path / "out/most.json").read_text())
    del request["lesions"]["lesions"][0]["crossed"]
    (tmp_path / "out/most.json").write_text(json.dumps(request))
    for name in ("curves.pdf", "curves.svg"):
        (tmp_path / "out" / name).unlink()
    with pytest.raises(UserError, match="other settings"):
        most(run, tmp_path / "out", study, count=151, area_controlled=0)
    assert most(run, tmp_path / "out", study, count=150, area_controlled=0) == rows


def test_accuracy_is_broken_down_by_quantifier_and_by_unseen_count():
    model = RunModel(catalogue.create(Run(None, config.load("shapeworld/quantifiers"), None, {})))
    evaluation, rows = evaluations.choose([model], split="test", count=400), np.arange(400)
    examination, examples = evaluations.Examination(model, evaluation), evaluation.examples
    fails = np.array([caption.startswith("Most") for caption in examples.captions[:, 0]])
    answers = Answers({"agreement": examples.labels[:, 0] ^ fails}, rows, np.zeros_like(rows))
    scores = measures.flatten(examination.estimates(examination.mark(answers)))
    assert (scores["accuracy_quantifier_most"], scores["accuracy_quantifier_at_most"]) == (0, 1)
    assert scores["accuracy_objects_8"] == 1 - fails[examples.worlds.count == 8].mean()


def test_the_main_experiment_runs_in_german(tmp_path_factory):
    dataset = LARGE + "captions: {language: german, constructions: {existential: 1}}"
    run = trained(tmp_path_factory, "shapeworld/demo", dataset, "training.steps=250", *SMALL)
    assert "ein" in " ".join(ask(models.load_run(run), "test", range(8))["caption"])
    intact, damaged = (evaluate(run, lesion=Lesion(strength=p), count=100)[1] for p in (0, 0.9))
    assert intact["true_rate"] > 0.8 > 0.4 > damaged["true_rate"]


def test_a_scene_captioner_says_what_it_sees(tmp_path_factory):
    """Most sentences here name a colour or a shape, so that one said blindly is often false."""
    dataset = LARGE + "captions: {constructions: {existential: 1}}"
    run = trained(tmp_path_factory, "shapeworld/demo", dataset, "training.steps=250", *SMALL)
    blind = Lesion("attenuation", 1, "features")
    seeing, guessing = (evaluate(run, lesion=each, count=200)[1] for each in (None, blind))
    assert seeing["true_rate"] > 0.9
    assert seeing["informativeness"] > 0.9
    assert guessing["true_rate"] < 0.7 or guessing["informativeness"] < 0.1
    assert evaluate(run, evaluation="comprehension", count=200)[1]["accuracy_low"] > 0.55


def test_an_english_run_refuses_german_records(colours, tfdegen, tmp_path):
    flags = [f"--dataset={colours.parent / 'data.yaml'}", "--set=captions.language=german"]
    flags += ["--count=8", "--split=test", "--format=tfrecord", f"--output_dir={tmp_path}"]
    assert tfdegen("generate", *flags)[0] == 0
    with pytest.raises(UserError, match=r"is in german, and .* learnt english"):
        evaluate(colours, data_dir=tmp_path)


def test_a_judges_answer_is_right_or_wrong_and_mistakes_are_shown_first(colours):
    task = catalogue.load(colours)
    validation = Validation(task)
    accuracy = validation.scores()["validation"]["accuracy"]
    verdicts = [text.splitlines()[-1] for _, text in validation.samples()]
    mistakes = round((1 - accuracy) * task.config.training.validation_examples)
    assert verdicts == (["wrong"] * mistakes + ["right"] * 8)[:8]


def test_recognitions_score_is_the_accuracy_that_training_validated(tmp_path_factory):
    workdir = trained(tmp_path_factory, "shapeworld/recognition", ONE_OBJECT, "training.steps=30")
    task = catalogue.load(workdir)
    validated = Validation(task).scores()["validation"]["accuracy"]
    _, scores = evaluate(workdir, "validation", count=task.config.training.validation_examples)
    assert scores["accuracy"] == pytest.approx(validated)
    assert validated > 0.1
