"""The outcome of a therapy: treated against untreated words, and against no treatment."""

import collections
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.scoring import intervals

TREATED, UNTREATED = "treated", "untreated"
# A patient is tested at each of these. The last two both start from `lesioned`.
STAGES = ("before", "lesioned", "no_treatment", "therapy")
_DIFFERENCE = (-1.0, 1.0)


class Trial(NamedTuple):
    """One item of a test: the words that a right answer has, and those that were said."""

    due: Collection[str]
    said: Collection[str]


def score_words(trials: Sequence[Trial], words: Sequence[str]) -> dict[str, dict[str, float]]:
    """For each word, the share of trials in which it was said.

    Returns:
        By word: `correct`, of the trials where it was due, and `intrusion`, of the others.

    >>> score_words([Trial({"cat"}, {"cat"}), Trial({"dog"}, {"cat"})], ["cat"])
    {'cat': {'correct': 1.0, 'intrusion': 1.0}}
    """
    due, said, right = (collections.Counter[str]() for _ in range(3))
    for trial in trials:
        due.update(set(trial.due))
        said.update(set(trial.said))
        right.update(set(trial.due) & set(trial.said))
    return {
        word: {
            "correct": right[word] / due[word],
            "intrusion": (said[word] - right[word]) / max(len(trials) - due[word], 1),
        }
        for word in words
    }


def match(treated: Sequence[str], frequencies: Mapping[str, float]) -> list[str]:
    """For each treated word, another of about its frequency.

    >>> match(["cat"], {"the": 900, "cat": 10, "dog": 12, "emu": 1})
    ['dog']
    """
    free = {word: np.log(each) for word, each in sorted(frequencies.items()) if word not in treated}
    if len(free) < len(treated):
        raise UserError("too few words are left to compare; treat fewer, or give --untreated")
    matched = []
    for word in treated:
        distances = np.abs(np.array(list(free.values())) - np.log(frequencies[word]))
        matched.append(list(free)[distances.argmin()])
        del free[matched[-1]]
    return matched


def summarize(rows: Sequence[Mapping[str, Any]]) -> dict[str, intervals.Scores]:
    """Means with 95% intervals over the words and the patients.

    Args:
        rows: one for each `patient` and `word`, with its `set`, its share correct at each of
            `STAGES`, and each stage's `_intrusion`.

    Returns:
        For the `treated` and the `untreated` words, each of those, and `effect`: therapy less no
        treatment. Under `treated_less_untreated`, the difference of the two effects.
    """
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    words, patients = (
        np.unique(columns[name], return_inverse=True)[1] for name in ("word", "patient")
    )
    shares = [stage + end for end in ("", "_intrusion") for stage in STAGES]
    effect, found = columns["therapy"] - columns["no_treatment"], {}
    for name in (TREATED, UNTREATED):
        own = columns["set"] == name
        values = {key: columns[key][own] for key in shares} | {"effect": effect[own]}
        bounds = dict.fromkeys(shares, intervals.SHARE) | {"effect": _DIFFERENCE}
        means = intervals.Computation(intervals.means(values), bounds)
        found[name] = intervals.infer([means], words[own], patients[own])
    return found | {"treated_less_untreated": _difference(found[TREATED], found[UNTREATED])}


def _difference(treated: intervals.Scores, untreated: intervals.Scores) -> intervals.Scores:
    """The margins add in quadrature. That errs wide where a patient's two effects go together."""
    keys = ("effect_low", "effect", "effect_high")
    ours, theirs = (np.array([each[key] for key in keys], float) for each in (treated, untreated))
    below, above = np.hypot(np.diff(ours), np.diff(theirs)[::-1])
    ends = ours[1] - theirs[1] + np.array([-below, 0, above])
    return {key: None if np.isnan(end) else float(end) for key, end in zip(keys, ends, strict=True)}
