"""The course of a patient who has been lesioned and has relearnt, once or several times."""

from pathlib import Path
from typing import Any

from tfdegen.store import runs
from tfdegen.store.runs import Run


def trajectory(run: Run) -> list[dict[str, Any]]:
    """Each validation from before the first lesion until now, as far back as the runs remain.

    A stage that another follows ends at its best checkpoint, since the next began there.

    Returns:
        Rows of `stage` (0 is intact), the `lesion` that began it, the `step` since the first
        lesion, and the validation measures.
    """
    chain = [run]
    while source := _source(chain[0]):
        chain.insert(0, source)
    rows, start = [], 0
    for each in chain:
        recovery, progress = each.config.recovery, each.progress()
        if not recovery:
            rows.append({"stage": 0, "lesion": "intact", "step": 0, **progress.best_scores})
            continue
        stage = {"stage": len(recovery.stages), "lesion": runs.describe(recovery.stages[-1])}
        rows += [
            {**stage, "step": start + entry["step"], **entry["validation"]}
            for entry in progress.history
            if each is run or entry["step"] <= progress.best_step
        ]
        start += progress.best_step
    return rows


def _source(run: Run) -> Run | None:
    """None too if it has been deleted or trained again since."""
    if not run.config.recovery:
        return None
    folder = Path(run.config.recovery.workdir)
    if not (Run.exists(folder) and (folder / runs.BEST).is_file()):
        return None
    now = runs.weights_digest(folder / runs.BEST)
    return Run.open(folder) if run.inputs.get("weights", now) == now else None
