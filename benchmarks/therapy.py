"""Does naming therapy spread to untreated words? It is tried after two lesions.

python -m benchmarks.therapy NAMING_RUNS OUTPUT_DIR

NAMING_RUNS is a folder of runs of `clinic/naming`, one for each training seed.
"""

import random
import sys
from pathlib import Path

from tfdegen import machine
from tfdegen.lesion import Lesion
from tfdegen.reporting import recovery_report, tables
from tfdegen.scoring import therapy
from tfdegen.scoring.naming import lexicon
from tfdegen.store import grids

_PATIENTS_OF_A_RUN, _WORDS = 3, 60
_LESIONS = {
    "lexical": ("noise", 0.25, "words"),
    "phonological": ("pruning", 0.9, "sound_plan"),
}


def main(runs: Path, output_dir: Path) -> None:
    machine.prepare()
    from tfdegen.jobs.recover import treat

    words = random.Random(0).sample(sorted(lexicon.philadelphia_targets()), _WORDS)
    for name, lesion in _LESIONS.items():
        rows = []
        for seed, run in enumerate(grids.find([runs])):
            folder = output_dir / f"{name}-{seed}"
            result = treat(
                run,
                folder,
                Lesion(*lesion, "patient", seed),
                words,
                patients=_PATIENTS_OF_A_RUN,
                assignments=["training.validation_examples=100"],
            )
            for row in tables.from_csv(folder / "words.csv", ["patient", "set", "word"]):
                shares = {key: float(row[key]) for key in row if key.startswith(therapy.STAGES)}
                rows.append({**row, **shares, "patient": f"{seed}-{row['patient']}"})
        result |= {"patients": len({row["patient"] for row in rows}), **therapy.summarize(rows)}
        print(f"{name}\n\n{recovery_report.therapy_text(result)}\n", flush=True)
        recovery_report.save_therapy(result, rows, output_dir / name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
