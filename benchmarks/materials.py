"""Makes the benchmarks' inputs, and copies of them that the peers can read."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import synthetic, timing
from benchmarks.timing import Materials
from tfdegen import config
from tfdegen.data import manifest
from tfdegen.images import vgg16
from tfdegen.jobs.export import export
from tfdegen.jobs.train import train
from tfdegen.store import files
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue
from tfdegen.tasks.task import Task
from tfdegen.training import checkpoints

# Units, words, and enough images for every word to occur.
SIZES = {"flickr8k": (512, 2539, timing.SWEPT), "paper": (1536, 10_000, 2000)}
_PICTURES = 64


def untrained(materials: Materials, name: str) -> Task:
    """The same weights in every process. `name` is one of `SIZES`, or `agreement`."""
    if name == "agreement":
        run = Run(materials.folder, config.load("shapeworld/multishape"), None, {})
    else:
        changes = [f"model.units={SIZES[name][0]}", "model.first_state_dropout=0"]
        chosen = config.load("captioning/coco_gru", changes)
        run = Run(materials.folder, chosen, materials.folder / name, {})
    return catalogue.create(run, timing.POLICIES[materials.precision])


def training(materials: Materials) -> None:
    """Invented records, and for the peers the first weights and batches of each network."""
    for name in [*SIZES, "agreement"]:
        if name in SIZES:
            _write_records(materials, name)
        task = untrained(materials, name)
        batch = task.training_batch(np.arange(timing.STEPS[name] * task.config.training.batch_size))
        _save(materials.arrays(name), task, **batch)


def captioners(materials: Materials) -> None:
    """Where no runs were given, two captioners learn invented captions."""
    for number, workdir in enumerate(materials.captioners):
        if not workdir.is_symlink():
            changes = [
                "training.steps=150",
                "data.min_word_count=1",
                f"model.train_dropout={0.2 * number}",
            ]
            records = _write_records(materials, "flickr8k")
            train(config.load("captioning/flickr8k_gru", changes), workdir, records)
        task = catalogue.load(workdir)
        features = task.data.stimuli("train", np.arange(timing.SWEPT))["features"]
        _save(
            materials.arrays(workdir.name),
            task,
            features=features,
            words=["", *task.data_summary["words"]],
        )
    references = task.data.photographs("train").captions[: timing.SWEPT]  # type: ignore[attr-defined]
    (materials.folder / "references.json").write_text(json.dumps(references))


def encoder(materials: Materials) -> None:
    """JPEG files, VGG16's weights as Keras lays them out, and an export that reads pictures."""
    _write_pictures(materials)
    files.remove(materials.folder / "export")
    export(materials.captioners[0], materials.folder / "export")
    network = vgg16.load(vgg16.find_weights(vgg16.PAPER_WEIGHTS)[1])
    np.savez(materials.arrays("vgg16"), *network.get_weights())


def _write_records(materials: Materials, name: str) -> Path:
    folder, (_, words, images) = materials.folder / name, SIZES[name]
    if not (folder / manifest.FILE_NAME).exists():
        synthetic.write_records(folder, {"train": images, "validation": 50}, words)
    return folder


def _save(path: Path, task: Task, **arrays: Any) -> None:
    weights = {
        name: weight.numpy() for name, weight in checkpoints.weights_of(task.network).items()
    }
    np.savez(path, **weights, **arrays)


def _write_pictures(materials: Materials) -> None:
    """At VGG16's own size, so that no side's resizing changes its answer."""
    folder = materials.folder / "pictures"
    folder.mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(256, size=(_PICTURES, 20, 20, 3), dtype=np.uint8)
    given = sorted(materials.photographs.glob("*.jpg"))[:_PICTURES]
    for number, picture in enumerate(
        map(Image.open, given) if given else map(Image.fromarray, noise)
    ):
        picture.resize((vgg16.SIZE, vgg16.SIZE)).save(folder / f"{number:03}.jpg")
