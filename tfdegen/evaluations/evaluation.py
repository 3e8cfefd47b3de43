"""What an evaluation is, and the table of those that are registered."""

import abc
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from tfdegen import plugins
from tfdegen.data.scenes import Examples, SceneData
from tfdegen.data.splits import Batch, Data, Picture, chunks
from tfdegen.errors import UserError
from tfdegen.models import Model, Outputs
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.store.folder import digest

# From an ability's name and batches of stimuli to outputs, under the condition being tested.
Predict = Callable[[str, Iterable[Batch]], Outputs]
Statement = tuple[str, str | None]
BATCH_SIZE = 500


class Evaluation(abc.ABC):
    """Examples, a call of a model, and the marks that measures read.

    Use it in a `with` block, which ends any process that scoring has started.

    Attributes:
        name: what `--evaluation` is set to.
        abilities: those that it calls; see `Model`.
        data_type: the data that it can ask about.
        headline: the measure by which lesions are matched when they are compared.
        asks_in_order: whether `ask` gives every `predict` one stimulus for each place, in order.
            Several patients and conditions can then share a batch.
        rows: the split's examples that it asks about. Its methods take `places` in this array.
    """

    name: ClassVar[str]
    abilities: tuple[str, ...]
    data_type: ClassVar[Any] = Data
    headline: ClassVar[str]
    asks_in_order: ClassVar[bool] = False

    def __init__(self, data: Any, split: str, rows: np.ndarray) -> None:
        self.data, self.split, self.rows = data, split, rows
        self.resources = contextlib.ExitStack()

    def __init_subclass__(cls) -> None:
        if "ask" in vars(cls):
            cls.asks_in_order = vars(cls).get("asks_in_order", False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.resources.close()

    @classmethod
    def suits(cls, model: Model) -> bool:
        return set(cls.abilities) <= set(model.abilities) and isinstance(model.data, cls.data_type)

    @abc.abstractmethod
    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        """Columns with an entry for each of these examples."""

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        """More columns, such as whether each answer is right. The slow ones need `thorough`."""
        return {}

    def chance_levels(self) -> Mapping[str, float]:
        """By measure, where a level here is not the measure's own."""
        return {}

    def norms(self, slow: bool) -> Mapping[str, Any]:
        """What its measures need beside the answers; with `slow`, for METEOR too."""
        return {}

    def expect(self, answers: Answers) -> None:  # noqa: B027 (most have nothing slow to start)
        """Starts the slow measures of unmarked answers in the background."""

    def measures(self, answers: Answers) -> list[measures.Measure]:
        return measures.applicable(answers)

    def statements(self, answers: Answers) -> list[Statement]:
        """Each answer in words, with its verdict where the truth is known."""
        return [
            (", ".join(map(str, each)), None)
            for each in zip(*answers.columns.values(), strict=True)
        ]

    def corrections(self, answers: Answers, model: Model) -> list[dict[int, str]]:
        """For each caption: the places of wrong words, with the right ones, if known."""
        return [{} for _ in answers.rows]

    def human_sentences(self) -> Sequence[Sequence[str]]:
        """For each example, what healthy speakers said of it."""
        return []

    def pictures(self, places: Sequence[int]) -> list[Picture]:
        return self.data.pictures(self.split, self.rows[list(places)].tolist())

    def stimuli(self, places: np.ndarray, sentences: bool = False) -> Iterator[Batch]:
        """The examples in batches, with a sentence for each if that is asked for."""
        for rows in chunks(self.rows[places], BATCH_SIZE):
            said = {"sentences": self.data.sentences(self.split, rows)} if sentences else {}
            yield {**self.data.stimuli(self.split, rows), **said}

    def identity(self) -> dict[str, object]:
        """What its results depend on, besides the model."""
        return {
            "evaluation": [
                self.name,
                plugins.is_users(type(self)) and plugins.identity(type(self)),
            ],
            "split": self.split,
            "count": len(self.rows),
            "data": [self.data.identity(self.split), digest(self.rows.tolist())],
        }


class SceneEvaluation(Evaluation):
    data_type: ClassVar[Any] = SceneData

    @functools.cached_property
    def examples(self) -> Examples:
        return self.data.records(self.split, self.rows)


def graded(texts: Sequence[str], right: np.ndarray) -> list[Statement]:
    return [(text, "right" if ok else "wrong") for text, ok in zip(texts, right, strict=True)]


_REGISTERED: list[type[Evaluation]] = []


def register[E: type[Evaluation]](evaluation: E) -> E:
    """A class decorator: offers an evaluation for every model that it suits."""
    _REGISTERED.append(evaluation)
    return evaluation


def offered(model: Model) -> dict[str, type[Evaluation]]:
    """By name, with the model's default first."""
    return {each.name: each for each in _REGISTERED if each.suits(model)}


def choose(
    models: Sequence[Model],
    name: str | None = None,
    split: str | None = None,
    count: int | None = None,
) -> Evaluation:
    """One evaluation for all these models, on examples that none was trained on.

    Args:
        models: they must have the same data.
        name: by default, the first that the models offer.
        split: by default `test`, or `validation` where there is none.
        count: use only this many of the split's examples.
    """
    first = models[0]
    available = offered(first)
    if not available:
        raise UserError(f"no evaluation suits {first.name} on {first.data.name}; give other data")
    chosen = available.get(name or next(iter(available)))
    if not chosen:
        raise UserError(f"{first.name} has no evaluation '{name}'; use {', '.join(available)}")
    split = first.data.choose_split(split)
    for model in models[1:]:
        alike = chosen.suits(model) and split in model.data.splits()
        if not alike or model.data.identity(split) != first.data.identity(split):
            raise UserError(
                f"{model.name} and {first.name} have different tasks or {split} examples; "
                "give them one at a time"
            )
    twins = {row for model in models if split != "train" for row in model.twins(split)}
    return chosen(first.data, split, first.data.unseen_rows(split, count, sorted(twins)))
