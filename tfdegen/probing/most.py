"""The "most" experiment: accuracy by ratio and layout, and the Weber fraction that fits."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfdegen import progress
from tfdegen.lesion import Condition
from tfdegen.models import Model
from tfdegen.scoring import intervals, weber
from tfdegen.shapeworld import Dataset, DatasetConfig
from tfdegen.shapeworld.generation import dots
from tfdegen.shapeworld.generation.config import DOT_LAYOUTS, MOST_DOTS

# A ratio of n : n + 1 is known by its n.
STEPS = np.arange(1, MOST_DOTS)
_DISPLAYS_AT_ONCE = 2000
Row = dict[str, Any]


def measure(
    model: Model, config: DatasetConfig, conditions: Sequence[Condition], **displays: Any
) -> tuple[list[Row], list[list[Row]]]:
    """Shows the same displays of each layout in every condition.

    Args:
        model: one that can agree with a caption.
        config: a data set of dots.
        conditions: the lesions.
        displays: `count`, `seed` and `split`, as for `Dataset.batches`.

    Returns:
        A row for each layout and condition, and for each of those a row for each ratio.
    """
    rows, points = [], []
    for layout in progress.bar(DOT_LAYOUTS, "most", unit="layout"):
        assert config.dots
        shown = dataclasses.replace(config.dots, layouts=(layout,))
        dataset = Dataset(dataclasses.replace(config, dots=shown))
        counts, marks = [], []
        for batch in dataset.batches(_DISPLAYS_AT_ONCE, **displays):
            stimuli = [{"images": batch.images, "sentences": batch.captions}]
            answers = [model.predict("agree", stimuli, each)["agreement"] for each in conditions]
            counts.append(dots.counts(batch.worlds))
            marks.append((np.array(answers) > 0.5) == batch.labels)
        more, fewer = np.hstack(counts)
        for condition, right in zip(conditions, np.hstack(marks), strict=True):
            labels, steps = {"layout": layout, "condition": str(condition)}, fewer // (more - fewer)
            rows.append(labels | _accuracy(right) | weber.fit(more, fewer, right))
            ratios = ((n, _accuracy(right[steps == n])) for n in STEPS.tolist())
            points.append([labels | {"fewer": n, "more": n + 1} | each for n, each in ratios])
    return rows, points


def _accuracy(right: np.ndarray) -> Row:
    low, high = intervals.wilson(int(right.sum()), len(right))
    value = float(right.mean()) if len(right) else None
    return {"trials": len(right), "accuracy": value, "accuracy_low": low, "accuracy_high": high}
