"""A work directory. This is the only code that knows the names of the files in it."""

import contextlib
import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import config as configs
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.lesion import Condition
from tfdegen.store import files
from tfdegen.store import folder as folders

FORMAT_VERSION = 1
RECORD, HISTORY, CURVES, TENSORBOARD = "run.json", "history.json", "curves.png", "tensorboard"
BEST, LAST = "checkpoints/best.npz", "checkpoints/last.npz"
_SOURCES = ("recovery.workdir", "training.init_from")


@dataclasses.dataclass
class Progress:
    """All that the loop must remember, besides the variables, to go on exactly as it was."""

    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_value: float | None = None
    validations_without_gain: int = 0
    finished: bool = False
    # Each training measure's sum and count since the last validation.
    totals: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    # For each validation: the step, the seconds, and each split's measures.
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def has_reached(self, limits: configs.Training) -> bool:
        return self.step >= limits.steps or self.validations_without_gain == limits.patience

    def summary(self, training: configs.Training) -> str:
        """Why a finished run stopped, and how well it did."""
        reason = "it reached training.steps"
        if self.step < training.steps:
            reason = f"it ran out of training.patience ({training.patience}) with no gain"
        return (
            f"Trained {self.step:,} steps in {self.seconds:.0f} s, and stopped because {reason}. "
            f"The best validation {training.monitor} is {self.best_value:.4g}, at step "
            f"{self.best_step:,}."
        )

    @property
    def best_scores(self) -> dict[str, Any]:
        """The validation measures of the best checkpoint."""
        return next(each for each in self.history if each["step"] == self.best_step)["validation"]


@contextlib.contextmanager
def reading_checkpoint(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except zipfile.BadZipFile, EOFError, ValueError, NotImplementedError, KeyError:
        raise UserError(f"{path} is damaged; restore it, or train in a new --workdir") from None


def read_progress(checkpoint: Path) -> Progress:
    with reading_checkpoint(checkpoint) as arrays:
        return Progress(**json.loads(arrays["progress"].item()))


def weights_digest(checkpoint: Path) -> str:
    """Unlike the file's checksum, it is the same if the same run is trained again."""
    hashed = hashlib.sha256()
    with reading_checkpoint(checkpoint) as arrays:
        for name in sorted(set(arrays) - {"progress"}):
            hashed.update(name.encode())
            hashed.update(arrays[name].tobytes())
    return hashed.hexdigest()


@dataclasses.dataclass(frozen=True)
class Run:
    """What `run.json` says. It needs no TensorFlow.

    Attributes:
        data_summary: what the task learnt of its data before training, such as the vocabulary.
        inputs: a digest of the data and of each file that the first weights came from. Early
            runs have none.
        rescheduled_at: the step at which a decaying run was last given another length.
    """

    folder: Path
    config: configs.Config
    data_dir: Path | None
    data_summary: Mapping[str, Any]
    inputs: Mapping[str, str] = dataclasses.field(default_factory=dict)
    rescheduled_at: int | None = None

    @classmethod
    def exists(cls, folder: Path) -> bool:
        return (folder / RECORD).is_file()

    @classmethod
    def open(cls, folder: Path, data_dir: Path | None = None) -> Run:
        """`data_dir` is needed only if the data has moved since training."""
        path = folder / RECORD
        if not cls.exists(folder):
            inner = min(folder.glob(f"*/{RECORD}"), default=None)
            remedy = (
                f"one, such as {inner.parent}" if inner else "the --workdir of a `tfdegen train`"
            )
            raise UserError(f"{folder} {'is not a' if inner else 'holds no'} run; give {remedy}")
        record = files.read_record(path, FORMAT_VERSION)
        if missing := {"config", "data_dir", "facts"} - set(record):
            raise UserError(f"{path} has no `{min(missing)}`; restore it, or use another --workdir")
        if data_dir is None and record["data_dir"]:
            data_dir = Path(record["data_dir"])
        config = configs.from_document(record["config"], path)
        inputs, rescheduled_at = record.get("inputs", {}), record.get("rescheduled_at")
        return cls(folder, config, data_dir, record["facts"], inputs, rescheduled_at)

    @classmethod
    def open_trained(cls, folder: Path, data_dir: Path | None = None) -> Run:
        run = cls.open(folder, data_dir)
        if not run.best_checkpoint.is_file():
            raise UserError(f"{folder} has no validated checkpoint yet; let `tfdegen train` go on")
        return run

    @classmethod
    def open_begun(cls, folder: Path, data_dir: Path | None = None) -> Run | None:
        """None with no checkpoint: there is nothing to lose, so a failed config can be mended."""
        if not ((folder / BEST).exists() or (folder / LAST).exists()):
            return None
        if not cls.exists(folder):
            raise UserError(
                f"{folder} has checkpoints and no {RECORD}, so nothing says what they are of; "
                "restore it, or choose another folder"
            )
        return cls.open(folder, data_dir)

    def progress(self) -> Progress:
        """How far training has got. A finished run knows even without its last checkpoint."""
        if self.last_checkpoint.is_file():
            progress = read_progress(self.last_checkpoint)
            progress.finished = progress.has_reached(self.config.training)
            return progress
        if not self.best_checkpoint.is_file():
            return Progress()
        progress = read_progress(self.best_checkpoint)
        if self.history.is_file():
            progress.history, progress.finished = read_json(self.history), True
            progress.step = progress.history[-1]["step"]
        return progress

    def notes(self) -> list[str]:
        """What a reader of this run's results must be told. An ordinary run has nothing.

        Returns:
            Phrases such as "unfinished (step 8 of 400)", to follow the run's name.
        """
        notes, training, progress = [], self.config.training, self.progress()
        if not progress.finished:
            notes.append(f"unfinished (step {progress.step:,} of {training.steps:,})")
        if recovery := self.config.recovery:
            lesions = ", then ".join(map(describe, recovery.stages))
            notes.append(f"recovered with a lasting lesion ({lesions})")
            if recovery.therapy:
                notes.append(f"treated for {len(recovery.therapy.words)} words")
        elif training.init_from:
            notes.append(f"fine-tuned from {training.init_from}")
        if self.rescheduled_at:
            notes.append(f"its learning rate was rescheduled at step {self.rescheduled_at:,}")
        return notes

    def continued(self, config: configs.Config) -> Run:
        """This run under `config`, which may differ only by letting it train for longer."""
        before, now = settings(self.config), settings(config)
        earlier, training, progress = self.config.training, config.training, self.progress()
        is_allowed = {
            "training.steps": training.steps > progress.step,
            "training.patience": not training.patience
            or training.patience > (earlier.patience or training.patience),
        }
        for key in (key for key in before | now if before.get(key) != now.get(key)):
            # A source may move, since `with_inputs` knows it by its weights.
            if key in _SOURCES and "weights" in self.inputs and before.get(key) and now.get(key):
                continue
            if not is_allowed.get(key):
                remedy = "more to train on" if key in is_allowed else "the same config to resume"
                raise UserError(
                    f"{self.folder} was trained with {key}={before.get(key)}, not {now.get(key)}; "
                    f"give {remedy}, or another --workdir"
                )
            if progress.finished and not self.last_checkpoint.is_file():
                raise UserError(
                    f"{self.last_checkpoint} is missing, so the run cannot go on; start a new "
                    f"--workdir with --init_from={self.folder}"
                )
        is_rescheduled = training.decay != "none" and training.steps != earlier.steps
        rescheduled_at = progress.step if is_rescheduled else self.rescheduled_at
        return dataclasses.replace(self, config=config, rescheduled_at=rescheduled_at)

    def with_inputs(self, inputs: Mapping[str, str | None]) -> Run:
        """Refuses an input that has changed. None is a file that is gone, and no longer needed."""
        known = {name: digest for name, digest in inputs.items() if digest}
        for name, digest in known.items():
            if self.inputs.get(name, digest) != digest:
                raise self.other(name)
        return dataclasses.replace(self, inputs={**self.inputs, **known})

    def other(self, name: str) -> UserError:
        """The error for an input that is not what the run began with."""
        began = self.config.recovery.workdir if self.config.recovery else self.folder
        if name.startswith("data"):
            return UserError(f"{began} began on other {name}; give the same, or another --workdir")
        return UserError(f"{self.folder} began from other {name}; choose another folder")

    def save(self, folder: folders.OutputFolder) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "config": schema.as_document(self.config),
            "data_dir": str(self.data_dir.absolute()) if self.data_dir else None,
            "facts": self.data_summary,
            "inputs": self.inputs,
            "rescheduled_at": self.rescheduled_at,
        }
        folder.write_json(RECORD, record)

    @property
    def best_checkpoint(self) -> Path:
        return self.folder / BEST

    @property
    def last_checkpoint(self) -> Path:
        return self.folder / LAST

    @property
    def tensorboard(self) -> Path:
        return self.folder / TENSORBOARD

    @property
    def history(self) -> Path:
        return self.folder / HISTORY

    @property
    def curves(self) -> Path:
        return self.folder / CURVES

    def fitting_grid(self, identity: str) -> Path:
        """Where `fit` keeps simulated responses. They can be deleted at any time."""
        return self.folder / "grids" / f"{identity[:32]}.npz"


def claim(
    workdir: Path, others: Iterable[str] = ()
) -> contextlib.AbstractContextManager[folders.OutputFolder]:
    """Opens a work directory for training, which will also write `others` there.

    The run's inputs are in `run.json` and not in the folder's record, since some may change
    (`Run.continued`), and the workers that do not write must check them too.
    """
    outputs = [RECORD, BEST, LAST, HISTORY, CURVES, *others]
    return folders.claim(workdir, "train", {}, outputs, adopted=_files_of_format_1(workdir))


def _files_of_format_1(workdir: Path) -> Iterator[str]:
    run = Run.open_begun(workdir) or (Run.open(workdir) if Run.exists(workdir) else None)
    if run:
        yield from (RECORD, BEST, LAST)
        progress = run.progress()
        if (
            progress.finished
            and run.history.is_file()
            and read_json(run.history) == progress.history
        ):
            yield from (HISTORY, CURVES)


def describe(stage: Condition) -> str:
    """A recovery's lesions, without their lists of units."""
    names = (
        f"{each.kind} of {len(each.units)} {each.site} units" if each.units else str(each)
        for each in stage.active
    )
    return " + ".join(names) or "no new damage"


def settings(config: configs.Config) -> dict[str, Any]:
    """Every value of a config, by the dotted key that `--set` takes."""
    return dict(_flatten(schema.as_document(config)))


def _flatten(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
