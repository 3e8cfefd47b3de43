"""Time and memory at COCO's size: the paper's GRU, and the same with attention to a large grid.

python -m benchmarks.coco_size [--trials=vectors,grids] [--steps=20] [--swept=40504]

The records are invented. Each split lists one file of them many times, to spare the disk; they are
all read, as distinct files would be. An epoch is projected from the steps between two validations.
"""

import dataclasses
import json
import math
import sys
import tempfile
from pathlib import Path

import tabulate
from absl import flags

from benchmarks import whole
from tfdegen import binary
from tfdegen.data import manifest

_TRAIN, _VALIDATION, _TEST, _WORDS = 82_783, 200, 40_504, 10_000
_BATCH, _CAPTIONS, _MOST_IN_A_FILE = 150, 5, 2048
_GRIDS = {"vectors": None, "grids": (14, 14, 768)}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("trials", list(_GRIDS), "Which to run.", values)
    flags.DEFINE_integer("steps", 20, "Of training, in two halves.", 2, flag_values=values)
    flags.DEFINE_integer("swept", _TEST, "How many images to sweep.", 1, flag_values=values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    columns = {}
    for name in values.trials:
        with tempfile.TemporaryDirectory() as folder:
            columns[name] = _trial(Path(folder), _GRIDS[name], values.steps // 2, values.swept)
    rows = zip(columns[name], *(each.values() for each in columns.values()), strict=True)
    aligned = ["left"] + ["right"] * len(columns)
    print(tabulate.tabulate(rows, ["", *columns], "pipe", disable_numparse=True, colalign=aligned))


def _write_records(
    folder: Path, sizes: dict[str, int], grid: tuple[int, int, int] | None
) -> dict[str, int]:
    """Returns the sizes, each rounded up to a whole number of files."""
    from benchmarks import synthetic

    copies = {name: math.ceil(size / _MOST_IN_A_FILE) for name, size in sizes.items()}
    in_a_file = {name: math.ceil(size / copies[name]) for name, size in sizes.items()}
    synthetic.write_records(folder, in_a_file, _WORDS, grid)
    written = manifest.Manifest.read(folder)
    for name, split in written.splits.items():
        repeated = {
            key: getattr(split, key) * copies[name] for key in ("images", "captions", "shards")
        }
        written.splits[name] = dataclasses.replace(split, **repeated)
    written.write(folder)
    return {name: split.images for name, split in written.splits.items()}


def _trial(
    folder: Path, grid: tuple[int, int, int] | None, steps: int, swept: int
) -> dict[str, str]:
    wanted = {"train": _TRAIN, "validation": _VALIDATION, "test": swept}
    sizes = _write_records(folder / "data", wanted, grid)
    run, study = f"--workdir={folder / 'run'}", folder / "study.yaml"
    changes = [f"training.steps={2 * steps}", f"training.evaluate_every={steps}"]
    changes += ["training.patience=null", *(["model.attention_units=256"] if grid else [])]
    trained = whole.run(
        "tfdegen",
        *["train", "--config=captioning/coco_gru", f"--data_dir={folder / 'data'}", run],
        *(f"--set={change}" for change in changes),
    )
    history = json.loads((folder / "run/history.json").read_text())
    half, end = (entry["seconds"] for entry in history)
    study.write_text("lesions: [{kind: dropout, strengths: [0.4]}]")
    flags = f"--lesions={study}", f"--output_dir={folder / 'sweep'}", "--nomatch"
    sweep = whole.run("tfdegen", "sweep", run, *flags)
    step = (end - half) / steps
    return {
        "Training images": f"{sizes['train']:,}",
        "Start-up": f"{trained.seconds - end:.0f} s",
        f"A step of {_BATCH} captions": f"{step:.2f} s",
        "An epoch, projected": f"{step * sizes['train'] * _CAPTIONS / _BATCH / 60:.0f} min",
        "Peak memory in training": f"{trained.gigabytes:.1f} GiB",
        "Swept images": f"{sizes['test']:,}",
        "One condition, with start-up": f"{sweep.seconds:.0f} s",
        "Peak memory in the sweep": f"{sweep.gigabytes:.1f} GiB",
    }


if __name__ == "__main__":
    sys.exit(binary.execute("python -m benchmarks.coco_size", sys.modules[__name__], sys.argv[1:]))
