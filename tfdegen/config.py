"""Everything that decides a trained network. Defaults live here alone."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from tfdegen import settings
from tfdegen.errors import UserError
from tfdegen.lesion import Lesion, Seed

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Amount = Annotated[float, Field(ge=0)]


@dataclasses.dataclass(frozen=True)
class Training(settings.Settings):
    steps: Count = 100_000
    # Over all replicas.
    batch_size: Count = 150
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    decay: Literal["none", "cosine"] = "none"
    weight_decay: Amount = 0.0
    clip_norm: Amount | None = None
    # Steps between validations; by default an epoch, or 500 where data is endless.
    evaluate_every: Count | None = None
    validation_examples: Count = 5000
    # The validation measure that picks the best checkpoint. Only a loss is better when lower.
    monitor: str = "loss"
    # Stop after this many validations with no gain; null trains for all the steps.
    patience: Count | None = 1


@dataclasses.dataclass(frozen=True)
class Words(settings.Settings):
    """The parts that every network with a recurrent text side has."""

    cell: Literal["gru", "lstm"] = "gru"
    units: Count = 512
    embedding_size: Count = 300
    # A GloVe text file, or a spaCy model's name or folder. Without one, embeddings are learnt.
    word_vectors: str | None = None
    freeze_word_vectors: bool = True
    # The paper's d_t, on the recurrent state.
    train_dropout: Rate = 0.0


@dataclasses.dataclass(frozen=True)
class Decoder(Words):
    max_words: Annotated[int, Field(ge=1, le=1000)] = 20
    first_state_activation: Literal["linear", "relu", "tanh"] = "linear"
    normalize_features: bool = False
    image_at_every_step: bool = False
    feature_dropout: Rate = 0.0
    first_state_dropout: Rate = 0.0
    embedding_dropout: Rate = 0.0
    output_dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    # Beam search ranks finished captions by log probability / length ** length_penalty.
    length_penalty: Amount = 0.0


@dataclasses.dataclass(frozen=True)
class Text(settings.Settings):
    vocabulary_size: Count = 10_000
    min_word_count: Count = 1


@dataclasses.dataclass(frozen=True)
class Recovery(settings.Settings):
    """Start from another run's best weights, and train on with a lesion in place for good."""

    workdir: str
    lesion: Lesion

    def __post_init__(self) -> None:
        if not self.lesion.is_lasting:
            raise ValueError("recovery needs a lesion with the patient or progressive schedule")


@dataclasses.dataclass(frozen=True)
class Config(settings.Settings):
    task: str
    seed: Seed = 0
    model: Any = None
    data: Any = None
    training: Training = Training()
    recovery: Recovery | None = None


@dataclasses.dataclass(frozen=True)
class TextConfig(Config):
    model: Decoder = Decoder()
    data: Text = Text()


TASKS: dict[str, type[Config]] = {
    "captioning": TextConfig,
    "language_model": TextConfig,
}


def load(name_or_path: str | Path, assignments: Iterable[str] = ()) -> Config:
    document = settings.read_yaml(name_or_path, "captioning", "shapeworld", "language")
    settings.override(document, assignments)
    return from_document(document, name_or_path)


def from_document(document: dict[str, Any], source: str | Path) -> Config:
    task = document.get("task")
    if not isinstance(task, str) or task not in TASKS:
        raise UserError(f"{source}: `task` must be one of {', '.join(TASKS)}, not {task!r}")
    return settings.build(TASKS[task], document, source)
