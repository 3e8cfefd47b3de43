"""The interface between models and evaluations."""

import abc
import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen.data.splits import Batch, Data
from tfdegen.errors import UserError
from tfdegen.lesion import Condition, Lesions, Site, hooks

Outputs = dict[str, np.ndarray]


class Model(abc.ABC):
    """A network with named sites, which answers under any condition and is left as it was.

    Its abilities take these stimuli, and give these outputs, each with an entry for an example.
    A picture is `images` (uint8), or for a run on records `features` and `keys`.

    | Ability | Stimuli | Outputs |
    |---|---|---|
    | `describe` | A picture, or only `keys` | `caption`, `over_length` |
    | `surprisal` | The same, and `sentences` | `surprisal` in nats, over `predicted` tokens |
    | `agree` | `images`, `sentences` | `agreement` |
    | `recognize` | `images` | `name` |
    | `name` | `words` by number, or `recognized`, and `keys` | `phonemes` |
    | `pronounce` | `forms` and `keys` | `phonemes` |
    | `name_object` | `images` | `named` |
    | `comprehend` | `sentences`, and `images` of four pictures, one under another | `chosen` |
    | `repeat` | `sentences` and `keys` | `repeated` |
    | `play` | `images` of a target and distractors | `message`, `success` |

    Attributes:
        name: for messages.
        abilities: each with whether it chooses words, so that a temperature or a beam acts on it.
        temperature: above 0, it samples its words even when intact.
        vocabulary: the words that it has, if there is a limit.
        batch_size: how many examples keep it busy. Conditions with fewer share a batch if they can.
    """

    name: str
    abilities: Mapping[str, bool]
    temperature = 0.0
    vocabulary: Collection[str] | None = None
    batch_size = 0

    @property
    def speaks_freely(self) -> bool:
        """Whether it learnt its English from anything but ShapeWorld's grammar."""
        return self.vocabulary is None or "repeat" in self.abilities

    @property
    @abc.abstractmethod
    def data(self) -> Data:
        """What it is evaluated on."""

    @abc.abstractmethod
    def sites(self) -> dict[str, Site]: ...

    @abc.abstractmethod
    def identity(self) -> dict[str, Any]:
        """JSON that changes whenever its answers might. `weights` holds a checksum."""

    @abc.abstractmethod
    def predict(
        self, ability: str, stimuli: Iterable[Batch], lesions: Lesions = None, beam_size: int = 1
    ) -> Outputs:
        """The outputs for all the batches, joined. No result depends on how they are divided."""

    def can_share(self, one: Condition, other: Condition) -> bool:
        """Whether `predict_together` takes both of these."""
        return False

    def predict_together(
        self,
        ability: str,
        stimuli: Iterable[Batch],
        conditions: Sequence[Condition],
        owners: np.ndarray,
        beam_size: int = 1,
    ) -> Outputs:
        """As `predict`, with example i of all the batches under `conditions[owners[i]]`."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What a reader of its results must be told, such as that training was cut short."""
        return []

    def traits(self) -> dict[str, Any]:
        """Columns of its rows of results."""
        return {"train_dropout": 0.0}

    def training_sentences(self) -> Sequence[str]:
        return ()

    def twins(self, split: str) -> list[int]:
        """The rows of a split of its data whose pictures it was trained on, where that is known."""
        return []

    def check(
        self, lesions: Lesions, beam_size: int = 1, abilities: Iterable[str] | None = None
    ) -> None:
        """Refuses what would otherwise have no effect, and look like a finding."""
        speaks = any(self.abilities[name] for name in abilities or self.abilities)
        if beam_size > 1 and (not speaks or self.temperature):
            raise UserError("--beam_size applies only to captioners that do not sample")
        for lesion, _ in hooks.placed(Condition.of(lesions), self.sites()):
            if lesion.definition.target == "choice" and (not speaks or beam_size > 1):
                raise UserError(
                    f"{lesion.kind} acts on words one at a time: it needs a decoder and no beam"
                )

    def with_units_named(self, lesions: Lesions) -> Condition:
        """The same damage, in a form that needs no ranking of units and so no data."""
        named = []
        for lesion in Condition.of(lesions):
            if lesion.is_intact or lesion.definition.random or not lesion.definition.order:
                named.append(lesion)
                continue
            for placed, site in hooks.placed([lesion], self.sites()):
                units = sorted(np.asarray(hooks.damaged_units(placed, site)).tolist())
                named.append(dataclasses.replace(placed, strength=0.0, units=tuple(units)))
        return Condition.of(named)


def with_owners(
    stimuli: Iterable[Batch], owners: np.ndarray | None
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Each batch with its part of `owners`, which by default are all 0."""
    start = 0
    for batch in stimuli:
        end = start + len(next(iter(batch.values())))
        yield batch, np.zeros(end - start, int) if owners is None else owners[start:end]
        start = end


def joined(parts: Sequence[Mapping[str, np.ndarray]]) -> Outputs:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
