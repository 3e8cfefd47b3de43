"""A probe's results: each model's measures, their comparison, and whether the model passes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.probing.asking import Phenomena
from tfdegen.probing.scorers import Predictions
from tfdegen.scoring import pairs as pair_scores

Result = dict[str, Any]
PROBLEMS = {
    "missing": "with no prediction",
    "duplicate": "with several predictions",
    "unknown": "that the suite does not have",
}
# The measures that take a score above 0.5 for a yes.
YES_OR_NO = ("accuracy", "pair_accuracy", "yes_bias")
# Half of the captions are true, so with fewer yeses or noes than this, 0.5 divides nothing.
_LOPSIDED = 0.1


def summary(
    name: str, predictions: Predictions, phenomena: Phenomena, measure: str | None = None
) -> Result:
    """One model's measures.

    Args:
        name: the model's.
        predictions: its scores.
        phenomena: the examples.
        measure: "accuracy" or "ranking", to report, compare and gate it by. By default it is
            the model's own, or is chosen from the scores.
    """
    scores = np.concatenate(list(predictions.scores.values()))
    scores = scores[~np.isnan(scores)]
    are_shares = bool(((scores >= 0) & (scores <= 1)).all())
    if measure == "accuracy" and not are_shares:
        raise UserError(f"{name} has scores outside 0 to 1, so no accuracy; use --measure=ranking")
    # A model that says only yes or no has made its choice, however lopsided.
    is_divided = _LOPSIDED <= np.mean(scores > 0.5) <= 1 - _LOPSIDED or len(np.unique(scores)) <= 2
    measure = measure or predictions.measure
    measure = measure or ("accuracy" if are_shares and is_divided else "ranking")
    measured = _by_phenomenon(pair_scores.score, phenomena, predictions)
    for row in () if are_shares else (measured["overall"], *measured["phenomena"].values()):
        row.update({key: None for key in row if key.startswith(YES_OR_NO)})
    named = {key: getattr(predictions, key) for key in (*PROBLEMS, "notes")}
    return {"model": name, "measure": measure, **measured, **named}


def comparison(result: Result, ours: Predictions, theirs: Predictions, tests: Phenomena) -> Result:
    """By ranking, unless both models have a threshold."""
    by_ranking = "ranking" in (result["measure"], result["baseline"]["measure"])
    compare = functools.partial(pair_scores.compare, by_ranking=by_ranking)
    compared = _by_phenomenon(compare, tests, ours, theirs)
    return {"measure": "ranking" if by_ranking else "accuracy", **compared}


def verdict(result: Result, threshold: float | None) -> Result:
    """Whether the model's measure reaches the threshold in every phenomenon."""
    if threshold is None:
        return {"threshold": None, "below_threshold": [], "passed": None}
    values = {name: scores[result["measure"]] for name, scores in result["phenomena"].items()}
    below = [name for name, value in values.items() if value is not None and value < threshold]
    # Or a model could pass by answering only what it is sure of.
    passed = not (below or result["missing"] or result["duplicate"])
    return {"threshold": threshold, "below_threshold": below, "passed": passed}


def rows(result: Result) -> list[Result]:
    """One for each phenomenon, and one overall."""

    def parts(each: Result) -> dict[str, Result]:
        return {**each["phenomena"], "overall": each["overall"]}

    table = [{"phenomenon": name, **values} for name, values in parts(result).items()]
    for row in table if "baseline" in result else ():
        theirs, compared = parts(result["baseline"])[row["phenomenon"]], result["comparison"]
        row |= {f"baseline{e}": theirs[compared["measure"] + e] for e in ("", "_low", "_high")}
        row |= parts(compared)[row["phenomenon"]]
    return table


def score_rows(phenomena: Phenomena, predictions: Predictions) -> list[Result]:
    """One for each image, in the form of a file of predictions."""
    return [
        {
            "file_name": pairs.names[row],
            "phenomenon": name,
            "pair": row // 2,
            "caption": pairs.captions[row],
            "agreement": int(pairs.labels[row]),
            "score": None if np.isnan(score) else score,
        }
        for name, pairs in phenomena.items()
        for row, score in enumerate(predictions.scores[name].tolist())
    ]


def _by_phenomenon(measure: Callable[..., Any], tests: Phenomena, *models: Predictions) -> Result:
    columns = {
        name: [*(model.scores[name] for model in models), pairs.labels]
        for name, pairs in tests.items()
    }
    return {
        "phenomena": {name: measure(*arrays) for name, arrays in columns.items()},
        "overall": measure(*map(np.concatenate, zip(*columns.values(), strict=True))),
    }
