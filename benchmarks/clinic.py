"""Measures runs of `clinic/speaker` against real patients, for docs/results.md.

    python -m benchmarks.clinic PATIENTS RUNS [syndromes] [batteries]

PATIENTS holds `battery.csv`, and RUNS a run for each training seed.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tabulate

from tfdegen import machine
from tfdegen.scoring.battery import SCORES
from tfdegen.store import grids

_PATIENTS_OF_A_RUN = 2


def _spread(values: Sequence[float], digits: int = 2) -> str:
    return f"{np.mean(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def syndromes(data: Path, runs: Sequence[Path]) -> str:
    """Each run has its own patients, none of them the one that the lesions were chosen on."""
    from tfdegen import models
    from tfdegen.jobs.examine import examine_syndromes

    clinics = [
        {row["patient"]: row for row in examine_syndromes(model, seed=10 * number + patient)}
        for number, model in enumerate(map(models.load, runs), 1)
        for patient in range(_PATIENTS_OF_A_RUN)
    ]
    scores, signs, levels = [], [], []
    for name in clinics[0]:
        rows = [each[name] for each in clinics]
        types = [row["aphasia_type"] for row in rows]
        usual = max(types, key=types.count)
        spreads = (_spread([row[score] for row in rows]) for score in SCORES)
        scores.append([name, *spreads, f"{usual}, {types.count(usual)} of {len(rows)}"])
        graded = [key for key in rows[0] if key.startswith(("comprehension_", "repetition_"))]
        graded = [key for key in graded if not key.endswith(("_low", "_high"))]
        levels.append([name, *(f"{np.mean([row[key] for row in rows]):.2f}" for key in graded)])
        if "signs" in rows[0]:
            found = [row["signs"] for row in rows]
            signs.append(
                [name]
                + [
                    _spread([row[f"concepts_{k}"] for row in rows])
                    for k in ("absent", "inaccurate")
                ]
                + [f"{sum(each['omits'] for each in found)} of {len(rows)}"]
                + [_spread([each["alzheimer_directions"] for each in found], 1)]
                + [f"{np.mean([each['changes']['mattr']['difference'] for each in found]):+.2f}"]
            )
    gaps = {
        "wernicke less broca, fluency": [
            c["wernicke"]["fluency"] - c["broca"]["fluency"] for c in clinics
        ],
        "broca less wernicke, comprehension": [
            c["broca"]["comprehension"] - c["wernicke"]["comprehension"] for c in clinics
        ],
        "conduction, the lower of fluency and comprehension less repetition": [
            min(row["fluency"], row["comprehension"]) - row["repetition"]
            for row in (each["conduction"] for each in clinics)
        ],
    }
    tables = [
        (scores, ["Lesion", *map(str.capitalize, SCORES), "Type"]),
        ([[name, _spread(values)] for name, values in gaps.items()], ["Gap", "Size"]),
        (levels, ["Lesion", *graded]),
        (signs, ["Lesion", "Absent", "Inaccurate", "Omits", "Alzheimer's directions", "MATTR"]),
    ]
    return "\n\n".join(tabulate.tabulate(*each, "pipe", disable_numparse=True) for each in tables)


def batteries(data: Path, runs: Sequence[Path]) -> str:
    """The free lesions were chosen on the odd rows. Each fit is run again, on new items."""
    from tfdegen import evaluations, models
    from tfdegen.fitting.batteries import FREE, BatteryFitter, read_batteries
    from tfdegen.lesion import choose

    profiles = read_batteries(data / "battery.csv")
    observed = np.array([each.scores for each in profiles])
    errors: dict[str, list[np.ndarray]] = {"network": [], "network, run again": []}
    for run in runs:
        fitter = BatteryFitter(run, {name: choose([name], None, None) for name in FREE})
        patients, model = fitter.fit(profiles)["patients"], models.load(run)
        examination = evaluations.Examination(model, evaluations.choose([model], count=120))
        conditions = [fitter.condition(list(each["strengths"].values())) for each in patients]
        marked = (examination.mark(each, False) for each in examination.ask_each(conditions))
        again = [[answers[score].mean() for score in SCORES] for answers in marked]
        errors["network"].append(np.array([each["squared_error"] for each in patients]))
        errors["network, run again"].append(((again - observed) ** 2).mean(1))
    for name in patients[0]["rivals"]:
        errors[name] = [np.array([each["rivals"][name]["squared_error"] for each in patients])]
    errors["severity, curved"] = [_curved_severity(observed)]
    alone = errors["severity_alone"][0]
    rows = [
        [name]
        + [
            _spread([each[part].mean() / unit for each in found], digits)
            for part in (slice(None), slice(1, None, 2))
            for unit, digits in ((1, 4), (alone[part].mean(), 2))
        ]
        for name, found in errors.items()
    ]
    headers = ["Model", "All", "Of severity's", "Even rows", "Of severity's"]
    return tabulate.tabulate(rows, headers, "pipe", disable_numparse=True)


def _curved_severity(observed: np.ndarray) -> np.ndarray:
    """The nearest point on a curve: each score as a cubic in the other patients' quotient."""
    errors, quotients = [], np.linspace(0, 1, 201)
    for row, scores in enumerate(observed):
        others = np.delete(observed, row, 0)
        curve = np.vander(quotients, 4) @ np.polyfit(others.mean(1), others, 3)
        errors.append(((curve - scores) ** 2).mean(1).min())
    return np.array(errors)


def main() -> None:
    parts = {each.__name__: each for each in (syndromes, batteries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default both")
    given = parser.parse_args()
    machine.prepare()
    for part in given.parts or parts:
        print(parts[part](given.data, grids.find([given.runs])), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
