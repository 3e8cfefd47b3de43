"""Writes a cohort's tables, its heat map and its page.

A row of `speakers` is a transcript, and one of `groups` is a condition's mean over its speakers.
Both have `group`, `lesion`, `site` and `strength`, and then measures. The controls come first.
"""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfdegen.lesion import with_sites
from tfdegen.reporting import findings, tables
from tfdegen.scoring.measures import Row, describe, measured
from tfdegen.store import files

FILES = ("cohort.csv", "utterances.csv", "groups.csv", "heat_map.csv", "report.html")
_SPEECH = (
    "words_per_utterance", "mattr", "mean_word_frequency", "pronoun_rate", "closed_class_rate",
    "repetition_rate", "repetition_after_normal_start", "nonsense_after_normal_start",
)  # fmt: skip
_LABELS = {"name": "Group", "strength": "Strength"}
_DEEPEST_COLOR = 10
_PICTURES_SHOWN = 3


def write_cohort(
    output_dir: Path,
    speakers: Sequence[Row],
    groups: Sequence[Row],
    utterances: Sequence[Row],
    *,
    method: str,
    notes: Sequence[str],
) -> None:
    """Writes `FILES`, and the heat map if there are patients."""
    # matplotlib is slow to import, and a summary for the terminal does without it.
    from tfdegen.reporting import figures

    main, speech = _symptoms(groups)
    pictures = len(utterances) // len(speakers)
    controls = [row for row in speakers if row["lesion"] is None]
    distances = [distance_from(controls, row, main + speech, pictures) for row in groups[1:]]
    leading = [{key: row[key] for key in ("lesion", "site", "strength")} for row in groups[1:]]
    contents = (
        speakers,
        utterances,
        groups,
        [a | b for a, b in zip(leading, distances, strict=True)],
    )
    for name, rows in zip(FILES, contents, strict=False):
        files.write_text(output_dir / name, tables.as_csv(rows))
    sections = []
    if distances:
        drawing = functools.partial(
            figures.heat_map,
            [list(row.values()) for row in distances],
            [f"{_name(row)} {row['strength']:g}" for row in groups[1:]],
            [describe(name, groups).label for name in main + speech],
            title="Symptoms of each lesion",
            scale_label="Control SDs from the controls' mean",
            centre=0,
            furthest=_DEEPEST_COLOR,
            digits=1,
        )
        text = (
            "Each cell is the patients' mean less the controls', over the standard deviation of "
            "the controls. Where all the controls are equal, the unit is the deviation that one "
            "differing utterance among them would give."
        )
        heat_map = figures.save(drawing, output_dir / "heat_map.png")
        sections.append(findings.Section("Symptoms", text, figure=heat_map))
    text = "Means over speakers. Brackets hold 95% intervals, over speakers and pictures."
    sections += [
        findings.Section("Groups", text, _table(groups, [*_severity(groups), *main]), main),
        findings.Section("Speech", text, _table(groups, speech), speech),
        findings.Section(
            "What they said",
            "The first speaker of each group. The folder chat has every transcript.",
            _examples(utterances),
        ),
    ]
    findings.write_findings(output_dir / "report.html", "Simulated cohort", method, sections, notes)


def distance_from(
    controls: Sequence[Row], row: Row, measures: Sequence[str], pictures: int
) -> dict[str, float | None]:
    """In standard deviations of the controls, so that no other patient can change it."""
    distances: dict[str, float | None] = dict.fromkeys(measures)
    for name in measures:
        values = [control[name] for control in controls if control.get(name) is not None]
        if len(values) > 1 and row.get(name) is not None:
            deviation = float(np.std(values, ddof=1))
            unit = deviation if deviation > 1e-9 else 1 / (pictures * math.sqrt(len(values)))
            distances[name] = float(row[name] - np.mean(values)) / unit
    return distances


def summary_table(output_dir: Path) -> str:
    """Each group's main measures, for the terminal."""
    groups = tables.from_csv(output_dir / "groups.csv", ["group", "strength"])
    shown = [*_severity(groups), *_symptoms(groups)[0], "repetition_rate"]
    return tables.as_text(_table(groups, shown, intervals=False))


def _symptoms(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    names = measured(rows)
    return [key for key in names if describe(key).main], [key for key in names if key in _SPEECH]


def _severity(groups: Sequence[Row]) -> list[str]:
    return ["severity"] * any(row.get("severity") is not None for row in groups)


def _name(row: Row) -> str:
    return tables.label(with_sites(row["lesion"])) if row.get("lesion") else "controls"


def _table(rows: Sequence[Row], measures: Sequence[str], intervals: bool = True) -> tables.Table:
    return tables.build([{**row, "name": _name(row)} for row in rows], _LABELS, measures, intervals)


def _examples(utterances: Sequence[Row]) -> tables.Table:
    pictures = list(dict.fromkeys(row["picture"] for row in utterances))[:_PICTURES_SHOWN]
    first: dict[tuple[int, str, float], Row] = {}
    for row in (row for row in utterances if row["picture"] in pictures):
        first.setdefault((pictures.index(row["picture"]), _name(row), row["strength"]), row)
    rows = [{**first[key], "name": key[1]} for key in sorted(first, key=lambda key: key[0])]
    verdict = {"verdict": "Verdict"} if any(row["verdict"] for row in rows) else {}
    return tables.build(rows, {"picture": "Picture", **_LABELS, **verdict, "text": "Said"}, [])
