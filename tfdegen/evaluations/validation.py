"""What a network is asked while it trains."""

import numpy as np
import tensorflow as tf

from tfdegen import evaluations
from tfdegen.data.splits import chunks
from tfdegen.models.run import RunModel
from tfdegen.scoring import measures
from tfdegen.scoring.intervals import Scores
from tfdegen.tasks.task import Task, form_of

_SAMPLES = 8


def headline_of(task: Task) -> str:
    return _default(RunModel(task)).headline


def _default(model: RunModel) -> type[evaluations.Evaluation]:
    return next(iter(evaluations.offered(model).values()))


class Validation:
    """The task's losses, and the quick measures of its default evaluation."""

    def __init__(self, task: Task) -> None:
        self._task, model = task, RunModel(task)
        kind = _default(model)
        self.headline = kind.headline
        self._examinations = {}
        for split in task.watched_splits():
            rows = np.arange(task.data.count(split, task.config.training.validation_examples))
            self._examinations[split] = evaluations.Examination(model, kind(task.data, split, rows))
        form = form_of(task.labelled("validation", np.arange(1)))
        self._totals = tf.function(lambda batch: task.totals(batch, False), [form], autograph=False)

    def scores(self) -> dict[str, Scores]:
        """For `validation`, and for any other split that is worth a curve."""
        results: dict[str, Scores] = {}
        for split, examination in self._examinations.items():
            parts = chunks(examination.evaluation.rows, 100)
            totals = [self._totals(self._task.labelled(split, part)) for part in parts]
            sums = {name: np.sum([part[name] for part in totals], 0, float) for name in totals[0]}
            answers = examination.answers(thorough=False)
            results[split] = {name: float(total / count) for name, (total, count) in sums.items()}
            results[split] |= measures.flatten(examination.estimates(answers, False), False)
            if split == "validation":
                self._answers = answers
        return results

    def samples(self) -> list[tuple[bytes | None, str]]:
        """Pictures with a text for each, from the last `scores`: mistakes first, if known."""
        evaluation = self._examinations["validation"].evaluation
        statements = evaluation.statements(self._answers)
        is_good = [verdict in ("true", "right", "correct") for _, verdict in statements]
        places = np.argsort(is_good, kind="stable")[:_SAMPLES].tolist()
        return [
            (picture.image, "\n".join(filter(None, statements[place])))
            for place, picture in zip(places, evaluation.pictures(places), strict=True)
        ]
