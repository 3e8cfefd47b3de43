"""The ShapeWorld tasks."""

import csv

import numpy as np
import pytest

from tests.toys import ask, serve, weights_in
from tfdegen import config, models, shapeworld
from tfdegen.jobs.evaluate import evaluate
from tfdegen.jobs.export import export
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion
from tfdegen.nn.fusion import FUSIONS
from tfdegen.shapeworld.judging import diagnosis
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue

BRIEF = ["training.batch_size=16", "training.validation_examples=32", "training.warmup_steps=0"]


def fresh_task(name, *assignments):
    return catalogue.create(Run(None, config.load(name, assignments), None, {}))


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """A data set that takes only seconds to learn."""
    path = tmp_path_factory.mktemp("data") / "colours.yaml"
    path.write_text(
        "worlds: {objects: [1, 1], resolution: 16, size: [0.4, 0.5]}\n"
        "captions: {constructions: {existential: 1}, false_captions: {color: 1}}\n"
    )
    return path


@pytest.fixture(scope="module")
def judge_run(colours, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("agreement")
    changes = [f"data.dataset={colours}", "model.language=recurrent", "training.steps=150"]
    train(config.load("shapeworld/multishape_best", BRIEF + changes), workdir)
    return workdir


def test_the_original_network_layer_for_layer():
    task = fresh_task("shapeworld/oneshape")
    words = len(task.vocabulary.words)
    shapes = {
        weight.path: tuple(weight.shape) for weight in task.network.weights if weight.ndim > 1
    }
    assert shapes == {
        "convolution_0/kernel": (5, 5, 3, 16),
        "convolution_1/kernel": (3, 3, 16, 32),
        "convolution_2/kernel": (3, 3, 32, 64),
        "embedding/table": (words, 32),
        "cell/kernel": (32, 256),
        "cell/recurrent_kernel": (64, 256),
        "caption_scale/kernel": (64, 4096),
        "hidden/kernel": (4096, 512),
        "verdict/kernel": (512, 1),
    }
    assert sum(np.prod(weight.shape) for weight in task.network.weights) == 2_409_505 + 32 * words
    assert [str(each) for each in task.network.own_lesions(True, 0)] == [
        "dropout@output 0.25",
        "intact",
    ]
    assert (task.config.training.batch_size, task.config.model.object_loss) == (64, 0)


@pytest.mark.parametrize(
    "change",
    [
        *(f"fusion={name}" for name in FUSIONS),
        "language=bag_of_words",
        "language=none",
        "vision=none",
    ],
)
def test_a_verdict_depends_on_its_own_picture_and_words_alone(colours, change):
    task = fresh_task(
        "shapeworld/oneshape",
        f"data.dataset={colours}",
        "data.captions_per_image=3",
        f"model.{change}",
    )
    batch = task.training_batch(np.arange(4))

    def logits(pixels, tokens):
        hooks = task.hooks([], np.zeros(tokens.shape[:2], np.int64))
        return task.network.logits(task._see(pixels, False), tokens, hooks).numpy()

    together = logits(batch["images"], batch["tokens"])
    padded = np.pad(batch["tokens"][2:3, 1:2], [(0, 0), (0, 0), (0, 5)])
    assert logits(batch["images"][2:3], padded)[0, 0] == pytest.approx(together[2, 1], abs=1e-6)
    sees = not np.allclose(logits(batch["images"][::-1], batch["tokens"]), together, atol=1e-9)
    reads = not np.allclose(logits(batch["images"], batch["tokens"][::-1]), together, atol=1e-9)
    assert (sees, reads) == (change != "vision=none", change != "language=none")


def test_agreement_is_learnt_broken_down_and_lost_to_a_lesion(judge_run):
    _, scores = evaluate(judge_run, count=400)
    assert 0.85 < scores["accuracy_low"] < scores["accuracy"] == scores["accuracy_existential"]
    assert min(scores["accuracy_true"], scores["accuracy_false_color"]) > 0.8
    _, blind = evaluate(judge_run, lesion=Lesion("attenuation", 1, "features"), count=400)
    assert blind["accuracy"] < 0.6


@pytest.mark.parametrize("lesion", [Lesion("noise", 0.5, seed=3), Lesion("pruning", 0.5, seed=3)])
def test_the_agreement_export_takes_raw_sentences_and_is_the_same_patient(
    judge_run, tmp_path, lesion
):
    task, rows = models.load_run(judge_run), np.arange(6)
    expected = ask(task, "test", rows, lesion)["agreement"]
    assert not np.allclose(expected, ask(task, "test", rows, Lesion())["agreement"], atol=1e-3)
    images = [picture.image for picture in task.data.pictures("test", rows)]
    sentences = [f"  Surely {text.upper()}" for text in task.data.take("test", rows).captions[:, 0]]
    served = serve(export(judge_run, tmp_path, lesion), image=images, caption=sentences)
    np.testing.assert_allclose(served["agreement"], expected, atol=1e-5)
    assert served["unknown_words"].tolist() == [1] * 6


def test_training_evaluation_and_serving_read_the_same_words(judge_run):
    task = models.load_run(judge_run).task
    sentences = np.array(["There's a RED-shape;“is” it?", "a_blue\u00a0shape"], object)
    images = np.zeros((2, task.image_size, task.image_size, 3), np.uint8)
    evaluated = task._prepare({"images": images, "sentences": sentences})["tokens"]
    served = task._tokens_in_graph(sentences)[0].numpy()
    for tokens in (task.tokens(sentences), evaluated[:, 0], served[:, 0]):
        read = [" ".join(task.vocabulary.words[t] for t in row if t) for row in tokens]
        assert read == ["there a red shape is", "a blue shape"]


def test_records_and_two_replicas_give_the_same_network_from_frozen_or_live_vision(
    colours, tmp_path, tfdegen
):
    for split in ("train", "validation"):
        flags = [f"--dataset={colours}", f"--split={split}", "--count=40", "--format=tfrecord"]
        assert tfdegen("generate", *flags, f"--output_dir={tmp_path / 'data'}")[0] == 0
    changes = ["data.captions_per_image=1", "training.steps=3", "training.learning_rate=1e-4"]
    for replicas in (1, 2):
        chosen = config.load("shapeworld/multishape_best", BRIEF + changes)
        train(chosen, tmp_path / str(replicas), tmp_path / "data", replicas)
    one, two = (weights_in(Run.open(tmp_path / name).last_checkpoint) for name in "12")
    for name in (name for name in one if name.startswith(("mean/", "norm_"))):
        np.testing.assert_allclose(two[name], one[name], atol=2e-4, err_msg=name)

    frozen = [
        f"model.pretrained_vision={tmp_path / '1'}",
        "model.freeze_vision=true",
        "model.vision=small",
    ]
    changes = [f"data.dataset={colours}", "training.steps=2", "training.precision=mixed_bfloat16"]
    train(config.load("shapeworld/recognition", BRIEF + frozen + changes), tmp_path / "frozen")
    kept = weights_in(Run.open(tmp_path / "frozen").best_checkpoint)
    for name in ("strided_0/kernel", "norm_3/moving_mean"):
        np.testing.assert_array_equal(kept[name], one[name])


def test_the_demo_writes_everything_and_its_export_agrees_with_caption(demo, tmp_path, tfdegen):
    printed = (demo / "printed.txt").read_text()
    assert all(
        word in printed for word in ("Ungrammatical", "report.html", "tensorboard", "export/1")
    )
    with (demo / "sweep/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        assert sum(float(row[f"{name}_rate"]) for name in shapeworld.VERDICTS) == pytest.approx(1)
        assert float(row["complete_rate"]) <= float(row["true_rate"])
    assert float(rows[0]["ungrammatical_rate"]) < 0.5 < float(rows[4]["ungrammatical_rate"])

    (picture,) = models.load_run(demo).data.pictures("test", [0])
    (tmp_path / "scene.png").write_bytes(picture.image)
    _, line, _ = tfdegen(
        "caption",
        f"--workdir={demo}",
        "--inference_dropout=0.7",
        "--seed=2",
        tmp_path / "scene.png",
    )
    served = serve(demo / "export/1", image=[picture.image], inference_dropout=[0.7], seed=[2])
    assert served["caption"][0].decode() == line.rstrip("\n").split("\t")[1]
    flags = [f"--workdir={demo}", "--inference_dropout=0.7", "--seed=2"]
    assert tfdegen("caption", *flags, tmp_path)[:2] == (0, line)


def scene(*objects):
    entities = [
        {
            "id": number,
            "shape": {"name": shape, "size": {"x": 0.1, "y": 0.1}},
            "color": {"name": color},
            "center": {"x": x, "y": 0.5},
        }
        for number, (color, shape, x) in enumerate(objects)
    ]
    return {"entities": entities}


@pytest.mark.parametrize(
    ("sentence", "kind", "targets"),
    [
        ("a green square is to the left of a blue circle", "color", {1: "red"}),
        ("a red ellipse is to the left of a blue circle", "shape", {2: "square"}),
        (
            "a blue square is to the left of a red circle",
            "swapped_attributes",
            {1: "red", 9: "blue"},
        ),
        ("there is a red circle", "tie", {}),
        ("there is a green cross", "distant", {}),
        ("a red square is to the right of a blue circle", "reversed_relation", {6: "left"}),
    ],
)
def test_the_smallest_edit_names_the_error(sentence, kind, targets):
    worlds = shapeworld.Worlds.from_records(
        [scene(("red", "square", 0.2), ("blue", "circle", 0.8))]
    )
    known = {*shapeworld.COLOR_NAMES, *shapeworld.SHAPE_NAMES, "a", "left", "right", "above", "no"}
    assert diagnosis.diagnose([sentence], worlds, known) == [diagnosis.Error(kind, targets)]


def test_informativeness_counts_the_scenes_ruled_out():
    others = [scene(("red", "square", 0.5))] * 3 + [scene(("blue", "square", 0.5))] * 12
    bits = diagnosis.Informativeness(shapeworld.Worlds.from_records(others))
    assert [bits(f"there is a {words}") for words in ("shape", "red shape", "green square")] == [
        0,
        2,
        4,
    ]
