"""How often `fit` names the kind of a fresh simulated patient's lesion, as a confusion matrix.

python -m benchmarks.naming RUN SWEEP SPLIT SEED

SWEEP is of `all_kinds`. A moderate lesion is one that leaves 75% or 50% of the intact accuracy,
which is seldom at one of the sweep's own strengths. Use a split and a seed that the sweep did not.
"""

import collections
import csv
import sys
import tempfile
from pathlib import Path

import tabulate

from tfdegen import machine
from tfdegen.lesion import KINDS, Series, Study
from tfdegen.scoring.intervals import wilson

_PATIENTS, _PICTURES = 10, 200


def main(workdir: Path, sweep_dir: Path, split: str, seed: int) -> None:
    machine.prepare()
    from tfdegen.jobs.cohort import cohort
    from tfdegen.jobs.fit import fit

    with (sweep_dir / "matched.csv").open(newline="", encoding="utf-8") as file:
        moderate = [row for row in csv.DictReader(file) if row["lesion"] in KINDS]
    study = Study(
        tuple(Series(row["lesion"], (float(row["strength"]),)) for row in moderate), _PATIENTS
    )
    with tempfile.TemporaryDirectory() as scratch:
        speakers = cohort(workdir, Path(scratch), study, pictures=_PICTURES, split=split, seed=seed)
        patients = [speaker for speaker in speakers if speaker["kind"]]
        results = fit(
            sweep_dir, [Path(scratch, "chat", f"{each['speaker']}.cha") for each in patients]
        )
    pairs = [
        (each["kind"], result["kinds"]) for each, result in zip(patients, results, strict=True)
    ]
    counts = collections.Counter((kind, [*named, "none"][0]) for kind, named in pairs)
    columns = [*KINDS, "intact", "none"]
    rows = [[kind, *(counts[kind, named] or "" for named in columns)] for kind in KINDS]
    print(tabulate.tabulate(rows, ["True kind", *columns], "pipe"))
    right = sum(counts[kind, kind] for kind in KINDS)
    low, high = wilson(right, len(pairs))
    print(f"\nNamed first: {right} of {len(pairs)} [{low:.2f}, {high:.2f}].")
    print(f"Among those that fit equally: {sum(kind in named for kind, named in pairs)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
