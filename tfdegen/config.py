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
Fusion = Literal["product", "film", "relation", "attention", "cells", "counts", "slots"]
_NOTHING = schema.Settings()


@dataclasses.dataclass(frozen=True)
class Training(schema.Settings):
    # The most steps of Adam; `patience` may stop it sooner.
    steps: Count = 100_000
    # Examples in a step, over all replicas.
    batch_size: Count = 150
    # Adam's, at its peak.
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    # The learning rate rises from 0 over this many steps.
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    # With `cosine`, the learning rate then falls until the last step.
    decay: Literal["none", "cosine"] = "none"
    # Decoupled from the gradient, as in AdamW.
    weight_decay: Amount = 0.0
    # The largest norm of the whole batch's gradient; null never clips.
    clip_norm: Amount | None = None
    # `mixed_bfloat16` multiplies in bfloat16, for GPUs that have it.
    precision: Literal["float32", "mixed_bfloat16"] = "float32"
    # Steps between validations; by default an epoch, or 500 where data is endless.
    evaluate_every: Count | None = None
    # The most examples in a validation.
    validation_examples: Count = 5000
    # The validation measure that picks the best checkpoint, in that measure's direction.
    monitor: str = "loss"
    # Which weights the run is then used with: those of the `best` validation, or of the `last`.
    keep: Literal["best", "last"] = "best"
    # Stop after this many validations with no gain since the warm-up; null never stops early.
    patience: Count | None = 1
    # A run whose best weights to start from, as `--init_from` sets it.
    init_from: str | None = None


@dataclasses.dataclass(frozen=True)
class Words(schema.Settings):
    """The parts that every network with a recurrent text side has."""

    # The recurrent cell.
    cell: Literal["gru", "lstm"] = "gru"
    # The size of its state.
    units: Count = 512
    # The size of a word's vector.
    embedding_size: Count = 300
    # A GloVe text file, or a spaCy model's name or folder. Without one, embeddings are learnt.
    word_vectors: str | None = None
    # Whether given word vectors stay as they are.
    freeze_word_vectors: bool = True
    # Dropout of the recurrent state in training: the captioning paper's d_t.
    train_dropout: Rate = 0.0


@dataclasses.dataclass(frozen=True)
class Decoder(Words):
    # A sentence is cut after this many words.
    max_words: Annotated[int, Field(ge=1, le=1000)] = 20
    # Of the layer that makes the first state from the image.
    first_state_activation: Literal["linear", "relu", "tanh"] = "linear"
    # Centre the features on the training photographs' mean, and scale them to unit length.
    normalize_features: bool = False
    # The cell also gets the image with each word.
    image_at_every_step: bool = False
    # Learn for each word how much less likely it is once it has been said.
    habituation: bool = False
    # Above 0, attend to the records' grid before each word, with this many units for each cell.
    attention_units: Annotated[int, Field(ge=0)] = 0
    # How many places it attends to at once.
    attention_heads: Count = 4
    # Dropout in training at the site `grid`.
    grid_dropout: Rate = 0.0
    # Dropout in training at the site `attention`.
    attention_dropout: Rate = 0.0
    # Dropout in training at the site `features`.
    feature_dropout: Rate = 0.0
    # Dropout in training at the site `first_state`.
    first_state_dropout: Rate = 0.0
    # Dropout in training at the site `embedding`.
    embedding_dropout: Rate = 0.0
    # Dropout in training at the site `output`.
    output_dropout: Rate = 0.0
    # The share of each target's probability that is spread over all words.
    label_smoothing: Rate = 0.0
    # Beam search ranks finished captions by log probability / length ** length_penalty.
    length_penalty: Amount = 0.0


@dataclasses.dataclass(frozen=True)
class Vision(schema.Settings):
    """A convolutional network over ShapeWorld's scenes."""

    # `original` is three stages of convolution and pooling, and `small` four strided convolutions
    # with batch normalisation. `none` is for a baseline that sees nothing.
    vision: Literal["original", "small", "none"] = "original"
    # A run whose convolutions this one starts from.
    pretrained_vision: str | None = None
    # Whether those convolutions stay as they are.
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

    # `original` is three stages of convolution and pooling, and `small` four strided convolutions
    # with batch normalisation. `slots` finds the objects and describes each; it learns that from
    # `object_loss`. `none` is for a baseline that sees nothing.
    vision: Literal["original", "small", "slots", "none"] = "original"  # type: ignore[assignment]
    cell: Literal["gru", "lstm"] = "lstm"
    units: Count = 64
    embedding_size: Count = 32
    # How the caption is read. `none` is for a baseline that reads nothing.
    language: Literal["recurrent", "bag_of_words", "none"] = "recurrent"
    # How image and caption are joined: by `product` (the paper's), `film`, `relation`, stacked
    # `attention`, a test of each of the grid's `cells`, or `counts` of the cells that pass.
    # `slots` passes messages among the objects that `vision: slots` finds.
    fusion: Fusion = "product"
    # The most objects that `vision: slots` can see at once.
    slots: Annotated[int, Field(ge=2, le=40)] = 6
    # The size of the layer before the verdict.
    hidden_units: Count = 512
    # Dropout in training at the site `output`.
    output_dropout: Rate = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vision == self.language == "none":
            raise ValueError("vision and language cannot both be none")
        if "none" in (self.vision, self.language) and self.fusion != "product":
            raise ValueError(f"fusion '{self.fusion}' needs both vision and language")
        if "slots" in (self.vision, self.fusion) and not (
            self.vision == self.fusion and self.language == "recurrent" and self.object_loss
        ):
            raise ValueError(
                "slots need vision: slots, fusion: slots, language: recurrent and an object_loss "
                "above 0"
            )


@dataclasses.dataclass(frozen=True)
class Game(Vision):
    """The sender and the receiver of the referential game."""

    vision: Literal["original", "small", "none"] = "small"
    # The size of each player's GRU.
    units: Count = 64
    # The choices for each symbol of a message.
    symbols: Annotated[int, Field(ge=2)] = 16
    # The symbols in a message.
    length: Annotated[int, Field(ge=1, le=50)] = 1
    # The pictures beside the target, in testing.
    distractors: Count = 1
    # The same in training; by default, as many as in testing.
    train_distractors: Count | None = None
    # Whether the sender also gets their mean features.
    sender_sees_distractors: bool = False
    # Of the Gumbel-softmax that picks symbols in training.
    temperature: Annotated[float, Field(gt=0)] = 1.0
    # Dropout of the sender's state in training.
    train_dropout: Rate = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vision == "none" or self.object_loss:
            raise ValueError("the game needs a vision network, and has no object_loss")


@dataclasses.dataclass(frozen=True)
class Namer(schema.Settings):
    """The network that names aloud. `tfdegen.nn.namer` has its equations."""

    # The size of a meaning's vector.
    meaning_size: Count = 256
    # How many of its nearest nouns in WordNet a meaning is mixed with.
    neighbors: Count = 24
    # How much of each of those it takes.
    neighbor_weight: Amount = 0.17
    # The activation that a word gains from each unit of its log frequency.
    frequency_weight: Annotated[float, Field(gt=0)] = 0.07
    # The gain of the feedback from sounds to words.
    feedback: Amount = 0.29
    # A word is said only if its activation is above this.
    threshold: Amount = 1.4
    # It must also lead the next word by this much.
    margin: Amount = 0.001
    # The size of a phoneme's vector in a plan.
    phoneme_size: Count = 16
    # How much of that vector a stored form has.
    form_size: Count = 9
    # The recurrent cell that says the phonemes.
    cell: Literal["gru", "lstm"] = "gru"
    # The size of its state.
    units: Count = 64
    # Dropout of that state in training.
    train_dropout: Rate = 0.0
    # The largest deviation of the noise on a plan in training.
    plan_noise: Amount = 1.6

    def __post_init__(self) -> None:
        if self.form_size > self.phoneme_size:
            raise ValueError("form_size cannot be more than phoneme_size")


@dataclasses.dataclass(frozen=True)
class Speaker(Words, Vision):
    """The clinic's speaker. `tfdegen.nn.speaker` has its equations."""

    cell: Literal["gru"] = "gru"
    units: Count = 96
    embedding_size: Count = 96
    vision: Literal["original", "small"] = "small"
    object_loss: Annotated[float, Field(gt=0)] = 1.0
    # The size of a concept's vector.
    meaning_size: Count = 128
    # The share of each target's probability that is spread over all words, or over all pictures.
    label_smoothing: Annotated[float, Field(gt=0, lt=1)] = 0.03
    # A word is spoken only if its activation, with noise, is above this.
    threshold: Amount = 3.6
    # Of the noise in every choice, with which even the intact network varies its wording.
    temperature: Amount = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.word_vectors:
            raise ValueError("the speaker learns its own word vectors; leave out word_vectors")


@dataclasses.dataclass(frozen=True)
class Nouns(schema.Settings):
    # How many nouns it knows: the 175 of the naming test, and the commonest others.
    nouns: Annotated[int, Field(ge=175, le=2200)] = 2200
    # How many of the commonest words of any class it learns to pronounce too.
    other_words: Annotated[int, Field(ge=1, le=50_000)] = 3000


@dataclasses.dataclass(frozen=True)
class Scenes(schema.Settings):
    # A bundled data set or a YAML file. With --data_dir, that folder's own is used instead.
    dataset: str = "multishape"
    # Train on this many captions for each pass through the CNN.
    captions_per_image: Count = 1
    # Whether those come in twos: a true caption, and the false one that was made with it.
    both_labels: bool = False

    def __post_init__(self) -> None:
        if self.both_labels and self.captions_per_image % 2:
            raise ValueError("both_labels needs an even captions_per_image")


@dataclasses.dataclass(frozen=True)
class Text(schema.Settings):
    # The most words that it knows; rarer ones are deleted from its training sentences.
    vocabulary_size: Count = 10_000
    # A word must occur this often in training to be known.
    min_word_count: Count = 1
    # For photographs: train more often on captions that agree with the picture's other captions,
    # in proportion to their CIDEr against those, to this power.
    consensus: Annotated[float, Field(ge=0, le=10)] = 0.0


@dataclasses.dataclass(frozen=True)
class Therapy(schema.Settings):
    """Lessons in chosen words, among a recovering network's usual examples."""

    # The words that are treated.
    words: Annotated[tuple[str, ...], Field(min_length=1)]
    # The words that they are compared with, which no lesson has.
    untreated: tuple[str, ...] = ()
    # The share of the training examples that are lessons.
    dose: Annotated[float, Field(ge=0, le=1)] = 0.25


@dataclasses.dataclass(frozen=True)
class Recovery(schema.Settings):
    """Start from another run's best weights, and train on with a lesion in place for good."""

    # The run that recovers, as `tfdegen recover` sets it.
    workdir: str
    # Its lasting lesion, or a list of them.
    lesion: Lesion | tuple[Lesion, ...]
    # Those that the run had already, as a list for each earlier recovery.
    earlier: tuple[tuple[Lesion, ...], ...] = ()
    # What is treated meanwhile, if anything.
    therapy: Therapy | None = None

    def __post_init__(self) -> None:
        if not all(each.is_lasting for stage in self.stages for each in stage.active):
            raise ValueError("recovery needs a lesion with the patient or progressive schedule")

    @property
    def stages(self) -> list[Condition]:
        """Each recovery's lesions, ending with this one's."""
        return [*map(Condition.of, self.earlier), Condition.of(self.lesion)]


@dataclasses.dataclass(frozen=True)
class Config(schema.Settings):
    # What is learnt. It decides which keys `model` and `data` have.
    task: str
    # Of the first weights, the order of the examples, and dropout.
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
class SpeakerConfig(SceneConfig):
    model: Speaker = Speaker()
    data: Scenes = Scenes(dataset="clinic")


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
    "speaker": SpeakerConfig,
}


def read(name_or_path: str | Path) -> dict[str, Any]:
    """A bundled config or a YAML file, not yet checked."""
    return schema.read_yaml(name_or_path, "captioning", "shapeworld", "language", "clinic")


def load(name_or_path: str | Path, assignments: Iterable[str] = ()) -> Config:
    """A checked config, to give to `jobs.train.train`.

    Args:
        name_or_path: a bundled name or a YAML file.
        assignments: changes, as `--set` takes them.

    >>> load("shapeworld/demo", ["training.steps=20"]).training.steps
    20
    """
    document = read(name_or_path)
    schema.override(document, assignments)
    return from_document(document, name_or_path)


def from_document(document: dict[str, Any], source: str | Path) -> Config:
    task = document.get("task")
    if not isinstance(task, str) or task not in TASKS:
        raise UserError(f"{source}: `task` must be one of {', '.join(TASKS)}, not {task!r}")
    return schema.build(TASKS[task], document, source)
