"""What a run starts from: its data and its first weights, and the digests that identify them."""

import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path

from tfdegen.config import Config
from tfdegen.data import utterances, word_vectors
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.shapeworld import DatasetConfig
from tfdegen.store import runs
from tfdegen.store.folder import digest
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue
from tfdegen.tasks.task import Task
from tfdegen.training import checkpoints


def new_run(config: Config, workdir: Path, data_dir: Path | None) -> Run:
    """A recovery has its source's data and vocabulary."""
    if not config.recovery:
        return Run(workdir, config, data_dir, {})
    source = Run.open_trained(Path(config.recovery.workdir), data_dir)
    data = {name: each for name, each in source.inputs.items() if name == "data"}
    return Run(workdir, config, source.data_dir, source.data_summary, data)


def recorded(task: Task) -> Run:
    """The run, with its data summary and inputs. Any that it had before must be the same now."""
    run, config = task.run, task.config
    if run.data_summary:
        now = task.summarize_data()
        # The manifest's check covers the encoder, whose file may move.
        for name in sorted((now.keys() & run.data_summary.keys() | {"records"}) - {"encoder"}):
            if now.get(name) != run.data_summary.get(name):
                raise run.other(f"data (its {name} differ)")
    inputs: dict[str, str | None] = {
        "data": digest([task.data.identity(split) for split in ("train", "validation")])
    }
    sources: list[tuple[str, str | None, Callable[[str], str]]]
    if config.recovery:
        sources = [("weights", config.recovery.workdir, _weights_digest)]
    else:
        sources = [
            ("word vectors", getattr(config.model, "word_vectors", None), word_vectors.checksum),
            ("vision weights", getattr(config.model, "pretrained_vision", None), _weights_digest),
            ("weights", config.training.init_from, _weights_digest),
        ]
    for name, source, identify in sources:
        try:
            inputs[name] = identify(source) if source else None
        except UserError:
            if not run.last_checkpoint.exists():
                raise
    data_summary = run.data_summary or {**task.data_summary, **_inherited(config)}
    return dataclasses.replace(run, data_summary=data_summary).with_inputs(inputs)


def initialize(task: Task) -> None:
    """Sets the weights of a run that has taken no step."""
    if recovery := task.config.recovery:
        task.load_best(Run.open_trained(Path(recovery.workdir)))
        task.lesion_weights_for_good()
        return
    for origin in (
        getattr(task.config.model, "pretrained_vision", None),
        task.config.training.init_from,
    ):
        if origin:
            _keep_withheld_unseen(Run.open_trained(Path(origin)), task)
    task.initialize()
    if source := task.config.training.init_from:
        _transfer(Run.open_trained(Path(source)), task)


def _keep_withheld_unseen(source: Run, task: Task) -> None:
    if "dataset" not in source.data_summary.keys() & task.data_summary.keys():
        return
    theirs, ours = (
        schema.build(DatasetConfig, data_summary["dataset"], "the data set")
        for data_summary in (source.data_summary, task.data_summary)
    )
    if seen := ours.withheld_but_shown_by(theirs):
        raise UserError(
            f"{source.folder} was trained on what this data set withholds ({', '.join(seen)}); "
            "start from a run that withholds it too, such as one of shapeworld/pretraining"
        )


def _inherited(config: Config) -> dict[str, list[str]]:
    """A fine-tuned run has also seen its source's pictures, so it must not be tested on them."""
    data_summary = (
        Run.open(Path(config.training.init_from)).data_summary if config.training.init_from else {}
    )
    if "training_pictures" not in data_summary:
        return {}
    return {
        "earlier_pictures": [
            *data_summary.get("earlier_pictures", ()),
            data_summary["training_pictures"],
        ]
    }


def _weights_digest(workdir: str) -> str:
    return runs.weights_digest(Run.open_trained(Path(workdir)).best_checkpoint)


def _transfer(source: Run, task: Task) -> None:
    if source.config.task != task.config.task:
        raise UserError(
            f"{source.folder} is a run of '{source.config.task}'; give --init_from a run of "
            f"'{task.config.task}', or share only its convolutions with model.pretrained_vision"
        )
    if source.config.recovery:
        raise UserError(f"{source.folder} has a lesion; give --init_from the intact run")
    old, new = (
        data_summary.get("encoder", {}).get("sha256")
        for data_summary in (source.data_summary, task.data_summary)
    )
    if old != new:
        raise UserError(
            f"{source.folder} learnt from another encoder's features than {task.run.data_dir} "
            "has; build the data with that encoder"
        )
    if utterances.holds_out_any_of(task.data_summary, source.data_summary):
        raise UserError(
            f"{source.folder} was trained on transcripts that {task.run.data_dir} would hold out; "
            "arrange it in folders `train`, `validation` and `test`, with those in `train`"
        )
    old_words, words = (
        Vocabulary.of(f.get("words", ())).words for f in (source.data_summary, task.data_summary)
    )
    weights = checkpoints.weights_of(task.network)
    axes = _word_axes(task) if old_words != words else {}
    fresh = checkpoints.transfer(source.best_checkpoint, old_words, weights, words, axes)
    shared = len(set(old_words) & set(words)) - 1
    print(
        f"Starting from {source.folder}"
        + (f", which knows {shared:,} of the {len(words) - 1:,} words" if axes else "")
        + (f"; it has no {', '.join(fresh)}" if fresh else ""),
        file=sys.stderr,
    )


def _word_axes(task: Task) -> dict[str, int]:
    """They are the axes that grow when a word is added, so no network has to declare them."""
    data_summary = {**task.data_summary, "words": [*task.data_summary["words"], "?"]}
    grown = catalogue.create(dataclasses.replace(task.run, data_summary=data_summary)).network
    return {
        weight.path: axis
        for weight, larger in zip(task.network.weights, grown.weights, strict=True)
        for axis in range(weight.ndim)
        if weight.shape[axis] != larger.shape[axis]
    }
