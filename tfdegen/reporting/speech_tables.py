"""The measures of transcripts, and their comparison with controls, for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfdegen.reporting import tables
from tfdegen.scoring import speech
from tfdegen.scoring.measures import Row
from tfdegen.scoring.transcript_measures import MEASURES

_LABELS = {"path": "Transcript", "participant": "Speaker", "language": "Language"}
_MOST_SIDE_BY_SIDE = 4
_MEASURES_TO_A_TABLE = 7


def of_transcripts(rows: Sequence[Row]) -> str:
    """A column for each transcript, or if there are many, a line for each."""
    shown = [
        measure
        for name, measure in MEASURES.items()
        if name in speech.MEASURES or any(row[name] is not None for row in rows)
    ]
    labels = [[text, *(tables.label(row[key]) for row in rows)] for key, text in _LABELS.items()]
    values = [[each.label, *(each.format(row[each.name]) for row in rows)] for each in shown]
    if len(rows) <= _MOST_SIDE_BY_SIDE:
        return tables.lines_as_text(labels + values, 1)
    parts = range(0, len(values), _MEASURES_TO_A_TABLE)
    columns = (labels + values[start : start + _MEASURES_TO_A_TABLE] for start in parts)
    return "\n\n".join(
        tables.lines_as_text(list(zip(*each, strict=True)), len(labels)) for each in columns
    )


def of_comparison(result: Mapping[str, Any]) -> str:
    """A line for each measure that both sides have."""
    count = len(result["transcripts"])
    headers = ["Measure", f"Studied ({count})", f"Controls ({len(result['controls'])})"]
    lines = [[*headers, "Difference", "95% interval", "z" if count == 1 else "g", "p", "Holm's p"]]
    for name, found in result["comparison"].items():
        number = MEASURES[name].format
        sides = [
            number(found[f"{side}mean"]) + (f" ({number(sd)})" if sd is not None else "")
            for side, sd in (("", found["sd"]), ("control_", found["control_sd"]))
        ]
        test = ["n/a"] * 4
        if found["p"] is not None:
            interval = f"[{number(found['difference_low'])}, {number(found['difference_high'])}]"
            ps = (f"{p:.3f}" if p >= 0.001 else "<0.001" for p in (found["p"], found["p_adjusted"]))
            test = [interval, f"{found['effect_size']:z.2f}", *ps]
        lines.append([MEASURES[name].label, *sides, number(found["difference"]), *test])
    method = "Crawford and Howell's" if count == 1 else "Welch's"
    return (
        f"{tables.lines_as_text(lines, 1)}\n\nMeans (standard deviations), and {method} test. "
        "Holm's p allows for the number of measures.\nEach file counts as one person. This "
        "diagnoses no one."
    )
