"""Everything that decides a trained network. Defaults live here alone."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import Condition, Lesion, Seed

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Amount = Annotated[float, Field(ge=0)]
_NOTHING = schema.Settings()


@dataclasses.dataclass(frozen=True)
class Training(schema.Settings):
    steps: Count = 100_000
    # Over all replicas.
    batch_size: Count = 150
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    decay: Literal["none", "cosine"] = "none"
    weight_decay: Amount = 0.0
    clip_norm: Amount | None = None
    # bfloat16 products, for GPUs that have them. It needs no loss scaling.
    precision: Literal["float32", "mixed_bfloat16"] = "float32"
    # Steps between validations; by default an epoch, or 500 where data is endless.
    evaluate_every: Count | None = None
    validation_examples: Count = 5000
    # The validation measure that picks the best checkpoint, in that measure's direction.
    monitor: str = "loss"
    # Stop after this many validations with no gain since the warm-up; null never stops early.
    patience: Count | None = 1
    # A run whose best weights to start from, as `--init_from` sets it.
    init_from: str | None = None


@dataclasses.dataclass(frozen=True)
class Words(schema.Settings):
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
    # To unit length, less the training photographs' mean.
    normalize_features: bool = False
    image_at_every_step: bool = False
    # Learn for each word how much less likely it is once it has been said.
    habituation: bool = False
    # Above 0, attend to the records' grid before each word, with this many units for each cell.
    attention_units: Annotated[int, Field(ge=0)] = 0
    attention_heads: Count = 4
    grid_dropout: Rate = 0.0
    attention_dropout: Rate = 0.0
    feature_dropout: Rate = 0.0
    first_state_dropout: Rate = 0.0
    embedding_dropout: Rate = 0.0
    output_dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    # Beam search ranks finished captions by log probability / length ** length_penalty.
    length_penalty: Amount = 0.0


@dataclasses.dataclass(frozen=True)
class Vision(schema.Settings):
    """A convolutional network over ShapeWorld's scenes."""

    vision: Literal["original", "small", "none"] = "original"
    # A run whose convolutions this one starts from.
    pretrained_vision: str | None = None
    freeze_vision: bool = False
    # The weight of a side loss that names the shape and colour in each cell of the CNN's grid.
    # It reads the world record, which the paper's networks never see.
    object_loss: Amount = 0.0

    def __post_init__(self) -> None:
        if self.freeze_vision and not self.pretrained_vision:
            raise ValueError("freeze_vision needs pretrained_vision")
        if self.vision == "none" and (self.pretrained_vision or self.object_loss):
            raise ValueError("pretrained_vision and object_loss need a vision network")


@dataclasses.dataclass(frozen=True)
class SceneDecoder(Decoder, Vision):
    """A decoder that starts from a CNN's pooled grid."""


@dataclasses.dataclass(frozen=True)
class Agreement(Words, Vision):
    """An agreement network. The defaults are the original's."""

    cell: Literal["gru", "lstm"] = "lstm"
    units: Count = 64
    embedding_size: Count = 32
    language: Literal["recurrent", "bag_of_words", "none"] = "recurrent"
    fusion: Literal["product", "film", "relation", "attention", "cells", "counts"] = "product"
    hidden_units: Count = 512
    output_dropout: Rate = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vision == self.language == "none":
            raise ValueError("vision and language cannot both be none")
        if "none" in (self.vision, self.language) and self.fusion != "product":
            raise ValueError(f"fusion '{self.fusion}' needs both vision and language")


@dataclasses.dataclass(frozen=True)
class Game(Vision):
    """The sender and the receiver of the referential game."""

    vision: Literal["original", "small", "none"] = "small"
    units: Count = 64
    # A message is `length` symbols, each one of `symbols`.
    symbols: Annotated[int, Field(ge=2)] = 16
    length: Annotated[int, Field(ge=1, le=50)] = 1
    distractors: Count = 1
    # By default, as many as when testing.
    train_distractors: Count | None = None
    sender_sees_distractors: bool = False
    # Of the Gumbel-softmax.
    temperature: Annotated[float, Field(gt=0)] = 1.0
    train_dropout: Rate = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vision == "none" or self.object_loss:
            raise ValueError("the game needs a vision network, and has no object_loss")


@dataclasses.dataclass(frozen=True)
class Namer(schema.Settings):
    """The network that names aloud. `tfdegen.nn.namer` has its equations."""

    meaning_size: Count = 256
    # A meaning shares this much of each of this many nearest words' own.
    neighbors: Count = 24
    neighbor_weight: Amount = 0.17
    # The activation that a word gains from each unit of its log frequency.
    frequency_weight: Annotated[float, Field(gt=0)] = 0.07
    # The gain of the feedback from sounds to words.
    feedback: Amount = 0.29
    # A word is said only if its activation is above `threshold`, and leads the next by `margin`.
    threshold: Amount = 1.4
    margin: Amount = 0.001
    # The size of a phoneme's vector in a plan, and how much of that a stored form has.
    phoneme_size: Count = 16
    form_size: Count = 9
    cell: Literal["gru", "lstm"] = "gru"
    units: Count = 64
    train_dropout: Rate = 0.0
    # The largest deviation of the noise on a plan in training.
    plan_noise: Amount = 1.6

    def __post_init__(self) -> None:
        if self.form_size > self.phoneme_size:
            raise ValueError("form_size cannot be more than phoneme_size")


@dataclasses.dataclass(frozen=True)
class Nouns(schema.Settings):
    # The 175 of the naming test, and the commonest others.
    nouns: Annotated[int, Field(ge=175, le=2200)] = 2200
    # How many of the commonest words of any class it learns to pronounce too.
    other_words: Annotated[int, Field(ge=1, le=50_000)] = 3000


@dataclasses.dataclass(frozen=True)
class Scenes(schema.Settings):
    # A bundled data set or a YAML file. With --data_dir, that folder's own is used instead.
    dataset: str = "multishape"
    captions_per_image: Count = 1


@dataclasses.dataclass(frozen=True)
class Text(schema.Settings):
    vocabulary_size: Count = 10_000
    min_word_count: Count = 1
    # For photographs: train more often on captions that agree with the picture's other captions,
    # in proportion to their CIDEr against those, to this power.
    consensus: Annotated[float, Field(ge=0, le=10)] = 0.0


@dataclasses.dataclass(frozen=True)
class Recovery(schema.Settings):
    """Start from another run's best weights, and train on with a lesion in place for good."""

    workdir: str
    lesion: Lesion | tuple[Lesion, ...]

    def __post_init__(self) -> None:
        if not all(each.is_lasting for each in Condition.of(self.lesion)):
            raise ValueError("recovery needs a lesion with the patient or progressive schedule")


@dataclasses.dataclass(frozen=True)
class Config(schema.Settings):
    task: str
    seed: Seed = 0
    # Each task's config narrows these two.
    model: schema.Settings = _NOTHING
    data: schema.Settings = _NOTHING
    training: Training = Training()
    recovery: Recovery | None = None


@dataclasses.dataclass(frozen=True)
class TextConfig(Config):
    model: Decoder = Decoder()
    data: Text = Text()

    def __post_init__(self) -> None:
        if self.data.consensus and self.task != "captioning":
            raise ValueError("data.consensus needs photographs with several captions each")


@dataclasses.dataclass(frozen=True)
class SceneConfig(Config):
    model: Vision = Vision()
    data: Scenes = Scenes()


@dataclasses.dataclass(frozen=True)
class SceneCaptioningConfig(SceneConfig):
    model: SceneDecoder = SceneDecoder()


@dataclasses.dataclass(frozen=True)
class AgreementConfig(SceneConfig):
    model: Agreement = Agreement()


@dataclasses.dataclass(frozen=True)
class GameConfig(SceneConfig):
    model: Game = Game()


@dataclasses.dataclass(frozen=True)
class NamingConfig(Config):
    model: Namer = Namer()
    data: Nouns = Nouns()


TASKS: dict[str, type[Config]] = {
    "captioning": TextConfig,
    "language_model": TextConfig,
    "scene_captioning": SceneCaptioningConfig,
    "agreement": AgreementConfig,
    "recognition": SceneConfig,
    "reference_game": GameConfig,
    "naming": NamingConfig,
}


def read(name_or_path: str | Path) -> dict[str, Any]:
    """A bundled config or a YAML file, not yet checked."""
    return schema.read_yaml(name_or_path, "captioning", "shapeworld", "language", "clinic")


def load(name_or_path: str | Path, assignments: Iterable[str] = ()) -> Config:
    document = read(name_or_path)
    schema.override(document, assignments)
    return from_document(document, name_or_path)


def from_document(document: dict[str, Any], source: str | Path) -> Config:
    task = document.get("task")
    if not isinstance(task, str) or task not in TASKS:
        raise UserError(f"{source}: `task` must be one of {', '.join(TASKS)}, not {task!r}")
    return schema.build(TASKS[task], document, source)
