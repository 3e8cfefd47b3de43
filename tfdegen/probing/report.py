"""A probe's results as a table for the terminal, and as a page with the worst pairs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfdegen.probing import results
from tfdegen.probing.asking import Phenomena
from tfdegen.probing.results import Result
from tfdegen.probing.scorers import Predictions
from tfdegen.reporting import findings, tables
from tfdegen.scoring import pairs as pair_scores
from tfdegen.shapeworld.generation.suites import Pairs
from tfdegen.shapeworld.world import rendering

_MEASURES = {
    "accuracy": ("accuracy", "pair_accuracy", "ranking", "yes_bias", "pairs"),
    "ranking": ("ranking", "pairs"),
}
_METHODS = {
    "accuracy": "A score above 0.5 is a yes. A model that ignores the image gets an accuracy of "
    "0.5, and a pair accuracy of 0.",
    "ranking": "The scores have no natural threshold, so a pair is right if its true image scores "
    "higher. A model that ignores the image gets 0.5.",
}
_COMPARED = ("baseline", "difference", "p_value")
_FAILURES_SHOWN = 2


def summary_table(result: Result) -> str:
    """For the terminal."""
    measures = [*_MEASURES[result["measure"]], *(_COMPARED if "baseline" in result else ())]
    text = tables.as_text(_table(result, measures, intervals=False))
    if result["measure"] == "ranking":
        text += f"\n\n{_METHODS['ranking']}"
    return f"{text}\n\n{_baseline(result)}" if "baseline" in result else text


def problems(result: Result, most: int | None = None) -> list[str]:
    """A sentence for each kind of image that a file of predictions got wrong, with their names."""
    return [
        f"{model['model']}: left out {len(model[key]):,} images {meaning}: "
        + ", ".join(map(tables.label, model[key][:most]))
        + (", ..." if most and len(model[key]) > most else "")
        for model in _models(result)
        for key, meaning in results.PROBLEMS.items()
        if model[key]
    ]


def write(path: Path, result: Result, predictions: Predictions, phenomena: Phenomena) -> None:
    """Writes the page."""
    measure = result["measure"]
    text, shown = _METHODS[measure], _MEASURES[measure]
    if result["threshold"] is not None:
        below = ", ".join(result["below_threshold"]) or "none"
        text += f" Below the threshold of {result['threshold']:g}: {below}."
    sections = [findings.Section("Results", text, _table(result, shown), shown)]
    if "baseline" in result:
        table = _table(result, [result["comparison"]["measure"], *_COMPARED])
        sections.append(findings.Section("Comparison", _baseline(result), table, _COMPARED[1:]))
    if named := problems(result):
        sections.append(findings.Section("Left out", "None counts as wrong.", items=named))
    cards = [
        card
        for name, pairs in phenomena.items()
        for card in _failures(name, pairs, predictions.scores[name], measure)
    ]
    text = "Each phenomenon's worst pairs, with the model's scores." if cards else "There are none."
    sections.append(findings.Section("Failures", text, cards=cards))
    suite = result["suite"]
    method = (
        f"{suite['pairs']:,} minimal pairs for each phenomenon, seed {suite['seed']}. A pair is "
        "one caption, true of one image and false of its near twin. Brackets hold 95% intervals, "
        "which resample pairs."
    )
    notes = [f"{each['model']} is {note}." for each in _models(result) for note in each["notes"]]
    findings.write_findings(path, f"Probe of {result['model']}", method, sections, notes)


def _models(result: Result) -> list[Result]:
    return list(filter(None, (result, result.get("baseline"))))


def _baseline(result: Result) -> str:
    name = tables.label(result["baseline"]["model"])
    return f"The baseline is {name}, and the two are compared by {result['comparison']['measure']}."


def _table(result: Result, measures: Sequence[str], intervals: bool = True) -> tables.Table:
    return tables.build(results.rows(result), {"phenomenon": "Phenomenon"}, measures, intervals)


def _failures(name: str, pairs: Pairs, scores: np.ndarray, measure: str) -> list[findings.Card]:
    margins = pair_scores.margins(scores, pairs.labels)
    both = pair_scores.rightness(scores, pairs.labels).reshape(-1, 2).prod(axis=1)
    failed, order = (
        margins <= 0 if measure == "ranking" else both == 0,
        np.argsort(margins, kind="stable"),
    )
    cards = []
    for pair in order[failed[order]][:_FAILURES_SHOWN]:
        rows = np.array(sorted((2 * pair, 2 * pair + 1), key=lambda row: not pairs.labels[row]))
        pictures = [
            findings.Picture(rendering.png(image), pairs.labels[row], f"{scores[row]:.4g}")
            for row, image in zip(rows, pairs.images(rows), strict=True)
        ]
        cards.append(findings.Card(f"{name}, pair {pair}", pairs.captions[2 * pair], pictures))
    return cards
