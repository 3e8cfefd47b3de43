"""Where a captioner of photographs looks while it speaks."""

from collections.abc import Mapping

import numpy as np

from tfdegen.evaluations.examination import Examination
from tfdegen.evaluations.sweeping import Sweeper
from tfdegen.lesion import Condition
from tfdegen.reporting.attention_maps import AttentionMap
from tfdegen.scoring.answers import Answers


def shown_maps(
    sweeper: Sweeper, examinations: Mapping[str, Examination]
) -> list[tuple[AttentionMap, ...]]:
    """For each example of the report, its maps in the sweep's first and last condition.

    They are of the first run that has any.
    """
    sweep, columns = sweeper.sweep, []
    conditions = list(sweep.study.conditions(sweep.seed))
    for run, examination in examinations.items():
        for condition in dict.fromkeys(map(sweep.plain, [conditions[0], conditions[-1]])):
            if "attention" in examination.model.sites():
                answers = sweep.read(run, condition).answers.take(sweeper.shown)
                maps = attention_maps(examination, condition, answers, f"{run}, {condition}")
                columns += [maps] * bool(maps)
        if columns:
            break
    return [tuple(column[entry] for column in columns) for entry in range(len(sweeper.shown))]


def attention_maps(
    examination: Examination, condition: Condition, answers: Answers, title: str = ""
) -> list[AttentionMap]:
    """A map for each of a few answers, or none if the model attends to no grid with a layout.

    The network reads each caption back under the same draws, so the weights are those that it had
    when it spoke, whether greedily, by a beam or by sampling.
    """
    # These need TensorFlow, which a sweep of a PyTorch model does not.
    from tfdegen.models.run import RunModel
    from tfdegen.tasks.captioning import Captioning

    model = examination.model
    if not isinstance(model, RunModel) or not isinstance(task := model.task, Captioning):
        return []
    attention, grid = task.network.attention, task.encoder.grid
    if not attention or not grid or grid[0] == 1 or "caption" not in answers:
        return []
    maps = {}
    for patient in np.unique(answers.patients).tolist():
        entries = np.flatnonzero(answers.patients == patient)
        (stimuli,) = examination.evaluation.stimuli(answers.rows[entries])
        said = answers["caption"][entries]
        stimuli = {**stimuli, "sentences": said}
        seen = model.activations("attention", "surprisal", stimuli, condition.patient(patient))
        for row, tokens in enumerate(task.encode(task.split_words(said.tolist()))):
            words = tuple(task.vocabulary.words[token] for token in tokens if token)
            by_head = seen.values[seen.examples == row].reshape(-1, attention.heads, *grid[:2])
            maps[int(entries[row])] = AttentionMap(title, words, by_head[: len(words)].mean(1))
    return [maps[entry] for entry in range(len(answers))]
