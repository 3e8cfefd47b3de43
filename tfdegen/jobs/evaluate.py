"""Scores a model on a split, intact or lesioned."""

from pathlib import Path

from tfdegen import evaluations, models
from tfdegen.lesion import Lesions
from tfdegen.reporting import tables
from tfdegen.scoring import measures
from tfdegen.scoring.intervals import Scores
from tfdegen.store import files


def evaluate(
    workdir: Path | models.Model,
    split: str | None = None,
    lesion: Lesions = None,
    *,
    beam_size: int = 1,
    count: int | None = None,
    data_dir: Path | None = None,
    evaluation: str | None = None,
    meteor: bool = True,
    answers_file: Path | None = None,
) -> tuple[str, Scores]:
    """Asks a model about every example of a split, under one condition.

    Args:
        workdir: a run's folder, or a model.
        split, count, evaluation: what to ask, as for `evaluations.choose`.
        lesion: one, or several that act together.
        beam_size: 1 decodes greedily.
        data_dir: other data than the run's.
        meteor: whether to compute that slow measure.
        answers_file: a new CSV file, for each answer.

    Returns:
        The split that was scored, and each measure with its 95% interval as `_low` and `_high`.
    """
    files.require_new(answers_file)
    model = models.load(workdir, data_dir)
    with evaluations.choose([model], evaluation, split, count) as asked:
        examination = evaluations.Examination(model, asked, beam_size, slow_measures=meteor)
        examination.check(lesion)
        # METEOR takes seconds to start, and does so while the model answers.
        asked.norms(meteor)
        answers = examination.answers(lesion)
        if answers_file:
            columns = {"image": asked.data.names(asked.split, asked.rows.tolist())}
            columns |= {name: values.tolist() for name, values in answers.columns.items()}
            rows = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
            files.write_text(answers_file, tables.as_csv(rows))
        return asked.split, measures.flatten(examination.estimates(answers))
