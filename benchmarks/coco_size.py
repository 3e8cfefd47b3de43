"""The paper's GRU on synthetic records of COCO's size, and of a quarter of it.

python -m benchmarks.coco_size FOLDER

It trains for some steps only, and projects an epoch from the rate between two validations.
"""

import json
import sys
from pathlib import Path

import tabulate

from benchmarks import synthetic, whole

_TRAIN, _TEST, _WORDS = 82_783, 40_504, 10_000
_STEPS, _BATCH, _CAPTIONS = 120, 150, 5


def trial(folder: Path, share: float) -> dict[str, float]:
    sizes = {"train": round(_TRAIN * share), "validation": 10, "test": round(_TEST * share)}
    synthetic.write_records(folder / "data", sizes, _WORDS)
    run, study = f"--workdir={folder / 'run'}", folder / "study.yaml"
    changes = [f"steps={_STEPS}", f"evaluate_every={_STEPS // 2}", "patience=null"]
    trained = whole.run(
        "tfdegen",
        *["train", "--config=captioning/coco_gru", f"--data_dir={folder / 'data'}", run],
        *(f"--set=training.{change}" for change in changes),
    )
    half, end = (
        entry["seconds"] for entry in json.loads((folder / "run/history.json").read_text())
    )
    study.write_text("lesions: [{kind: dropout, strengths: [0.4]}]")
    swept = whole.run(
        "tfdegen", "sweep", run, f"--lesions={study}", f"--output_dir={folder / 'sweep'}"
    )
    step = (end - half) / (_STEPS // 2)
    return {
        "training images": sizes["train"],
        "start-up s": trained.seconds - end,
        "step s": step,
        "projected epoch min": step * sizes["train"] * _CAPTIONS / _BATCH / 60,
        "training GiB": trained.gigabytes,
        "swept images": sizes["test"],
        "condition s": swept.seconds,
        "sweep GiB": swept.gigabytes,
    }


if __name__ == "__main__":
    trials = [
        trial(Path(sys.argv[1], name), share) for name, share in [("quarter", 0.25), ("whole", 1)]
    ]
    print(tabulate.tabulate(trials, "keys", "pipe", floatfmt=".2f"))
