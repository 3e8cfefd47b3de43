"""The constructions that a data set can ask for, and how to propose each for a batch of worlds.

A proposal only has to be true often. The search checks every one.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning import comparisons
from tfdegen.shapeworld.meaning.count_comparisons import Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import SELECTORS, Extreme, Kind, Nearest, The, size_of
from tfdegen.shapeworld.meaning.predicates import (
    COMPARISONS,
    RELATION_NAMES,
    Is,
    Proximity,
    Relation,
)
from tfdegen.shapeworld.meaning.quantifiers import (
    COMPARATORS,
    EXACTLY,
    FRACTION_TERMS,
    LESS,
    MORE,
    QUANTIFIERS,
    WHOLE,
    Count,
    Proportion,
    Ratio,
)
from tfdegen.shapeworld.meaning.scene import TRUE, Scene
from tfdegen.shapeworld.meaning.sentences import AND, CONNECTIVES, Compound, Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Caption
from tfdegen.shapeworld.world.draws import Array, Draws


@dataclasses.dataclass
class Prompt:
    """What to talk about, and how: a world and a random stream for each caption."""

    scene: Scene
    draws: Draws
    # An index into CONSTRUCTIONS for each caption, then for each of its clauses: [n, 3].
    recipe: Array
    omit_color: float
    omit_shape: float
    negation: float
    combinations: Array  # the colours and shapes that may be named: [2, combinations]
    invention: Array | None = None  # each caption's chance of naming an object that is made up

    def __post_init__(self) -> None:
        self.cases = np.arange(len(self.scene))

    def variant(self) -> Array:
        """One of the values that each caption's construction allows."""
        first, count = _VARIANTS[self.recipe[:, 0]].T
        return first + self.draws.below(count)

    def pick(self, allowed: Array | None = None) -> Array:
        return self.draws.among(self.scene.present if allowed is None else allowed)

    def negated(self) -> Array:
        return self.draws.chance(self.negation).astype(np.intp)

    def attributes(self, objects: Array) -> tuple[Array, Array]:
        seen = self.scene.color[objects, self.cases], self.scene.shape[objects, self.cases]
        if self.invention is None:
            return seen
        invented = self.combinations[:, self.draws.below(self.combinations.shape[1])]
        color, shape = np.where(self.draws.uniform() < self.invention, invented, seen)
        return color, shape

    def describe(self, objects: Array) -> Kind:
        color, shape = self.attributes(objects)
        return Kind(
            np.where(self.draws.chance(self.omit_color), ANY, color),
            np.where(self.draws.chance(self.omit_shape), ANY, shape),
        )

    def divide(self, objects: Array, ways: Array, others: Array | None = None) -> tuple[Kind, Is]:
        """A subject and what is said of it, which share out an object's colour and shape."""
        color, shape = self.attributes(objects)
        said_color, said_shape = (color, shape) if others is None else self.attributes(others)
        subject = Kind(
            np.where(ways == BY_COLOR, color, ANY), np.where(ways == BY_SHAPE, shape, ANY)
        )
        said = Kind(
            np.where((ways == BY_COLOR) | (ways == ONLY_SHAPE), ANY, said_color),
            np.where((ways == BY_SHAPE) | (ways == ONLY_COLOR), ANY, said_shape),
        )
        return subject, Is(0, said)

    def ways(self) -> Array:
        return self.draws.weighted([3, 3, 1, 1, 1])


# "A red shape is a square", "a square is red", "a shape is red", "… a square", "… a red square".
BY_COLOR, BY_SHAPE, ONLY_COLOR, ONLY_SHAPE, BOTH = range(5)


def _existential(prompt: Prompt) -> Caption:
    return Exists(0, prompt.describe(prompt.pick()))


def _predication(prompt: Prompt) -> Caption:
    return Statement(*prompt.divide(prompt.pick(), prompt.ways()))


def _relation(prompt: Prompt) -> Caption:
    scene, relation, negated = prompt.scene, prompt.variant(), prompt.negated()
    pairs = comparisons.by_index(COMPARISONS, relation, scene) * (1 - 2 * negated).astype(np.int8)
    fitting = (scene.without_self(pairs) == TRUE) & scene.present[:, None] & scene.present[None]
    subject = prompt.pick(fitting.any(axis=1))
    reference = prompt.pick(fitting[subject, :, prompt.cases].T)
    return Statement(
        prompt.describe(subject), Relation(negated, relation, prompt.describe(reference))
    )


def _unique(prompt: Prompt) -> The:
    scene = prompt.scene
    twins = comparisons.alike(scene.color.astype(np.int16) * 256 + scene.shape).sum(
        axis=1, dtype=np.int8
    )
    return The(prompt.describe(prompt.pick((twins == 1) & scene.present)))


def _proximity(prompt: Prompt) -> Caption:
    subject, rival = prompt.describe(prompt.pick()), prompt.describe(prompt.pick())
    predicate = Proximity(prompt.negated(), prompt.draws.below(2), _unique(prompt), rival)
    return Statement(subject, predicate)


def _candidates(prompt: Prompt, ways: Array, superlative: Array) -> Kind:
    """A colour or a shape that two objects share; for a superlative, two or more."""
    scene = prompt.scene
    values = np.where(ways == BY_COLOR, scene.color, scene.shape)
    sharing = comparisons.alike(values).sum(axis=1, dtype=np.int8)
    enough = scene.present & np.where(superlative, sharing > 1, sharing == 2)
    return prompt.divide(prompt.pick(enough), ways)[0]


def _of_selected(prompt: Prompt, subject: Extreme | Nearest, ways: Array) -> Caption:
    selected = prompt.pick(subject.truth(prompt.scene) == TRUE)
    return Statement(subject, prompt.divide(selected, ways)[1])


def _extreme(prompt: Prompt) -> Caption:
    superlative, relation = prompt.variant(), prompt.draws.below(len(SELECTORS))
    # Shades compare within a colour, and sizes within a shape.
    ways = np.select(
        [relation >= RELATION_NAMES.index("smaller"), relation >= RELATION_NAMES.index("darker")],
        [BY_SHAPE, BY_COLOR],
        prompt.draws.below(2),
    )
    subject = Extreme(_candidates(prompt, ways, superlative), relation, superlative)
    return _of_selected(prompt, subject, ways)


def _nearest(prompt: Prompt) -> Caption:
    superlative, farther, ways = (prompt.draws.below(2) for _ in range(3))
    subject = Nearest(_candidates(prompt, ways, superlative), farther, superlative, _unique(prompt))
    return _of_selected(prompt, subject, ways)


def _sizes(prompt: Prompt, subject: Kind, said: Is) -> tuple[Array, Array]:
    members = subject.members(prompt.scene)
    return size_of(members & said.kind.members(prompt.scene)), size_of(members)


def _count(prompt: Prompt) -> Caption:
    subject, said = prompt.divide(prompt.pick(), prompt.ways())
    count, size = _sizes(prompt, subject, said)
    comparator, slack = prompt.draws.below(len(COMPARATORS)), prompt.draws.below(2)
    # In the order of COMPARATORS, numbers near the true count that make the sentence true.
    offsets = [0 * slack, 2 * slack - 1, 1 + slack, -1 - slack, slack, -slack]
    number = np.maximum(count + np.stack(offsets)[comparator, prompt.cases], 0)
    return Count(subject, said, np.where(prompt.variant(), size, ANY), comparator, number)


def _ratio(prompt: Prompt) -> Caption:
    subject, said = prompt.divide(prompt.pick(), prompt.ways())
    count, size = _sizes(prompt, subject, said)
    comparator, fraction = prompt.draws.below(len(COMPARATORS)), prompt.draws.below(WHOLE)
    numerators, denominators = FRACTION_TERMS[:, :WHOLE, None]
    exact = prompt.pick(count * denominators == size * numerators)
    return Ratio(subject, said, ANY, comparator, np.where(comparator == EXACTLY, exact, fraction))


def _proportion(prompt: Prompt) -> Caption:
    quantifier, objects = prompt.draws.below(len(QUANTIFIERS)), prompt.pick()
    # "No square is red" takes its colour from another object.
    others = np.where(quantifier == 0, prompt.pick(), objects)
    subject, said = prompt.divide(objects, prompt.ways(), others)
    return Proportion(subject, said, ANY, quantifier)


def _two_kinds(prompt: Prompt) -> tuple[Kind, Kind, Is, Array, Array]:
    ways, first = prompt.draws.below(2), prompt.pick()
    subject, said = prompt.divide(first, ways)
    scene = prompt.scene
    second = prompt.pick(said.kind.members(scene) & ~subject.members(scene))
    rival = prompt.divide(second, ways)[0]
    return subject, rival, said, _sizes(prompt, subject, said)[0], _sizes(prompt, rival, said)[0]


def _difference(prompt: Prompt) -> Caption:
    subject, rival, said, ours, theirs = _two_kinds(prompt)
    return Difference(subject, rival, said, (ours < theirs).astype(np.intp), np.abs(ours - theirs))


def _multiple(prompt: Prompt) -> Caption:
    subject, rival, said, ours, theirs = _two_kinds(prompt)
    factor = prompt.draws.below(3)
    comparator = np.take([LESS, EXACTLY, MORE], np.sign(2 * ours - (theirs << factor)) + 1)
    return Multiple(subject, rival, said, comparator, factor)


def _compound(prompt: Prompt) -> Caption:
    connective = prompt.variant()
    # Any connective but "and" can be true with a false clause.
    invention = np.where(connective == AND, 0, 0.4)
    clauses = [
        propose(dataclasses.replace(prompt, recipe=prompt.recipe[:, [side]], invention=invention))
        for side in (1, 2)
    ]
    return Compound(connective, *clauses)


class Construction(NamedTuple):
    family: str
    propose: Callable[[Prompt], Caption]
    variants: Sequence[int] = range(1)


def _relations(family: str, first: str, count: int) -> Construction:
    start = RELATION_NAMES.index(first)
    return Construction(family, _relation, range(start, start + count))


CONSTRUCTIONS = {
    "existential": Construction("existential", _existential),
    "predication": Construction("existential", _predication),
    "spatial": _relations("spatial", "left_of", 4),
    "shade": _relations("relational", "darker", 2),
    "size": _relations("relational", "smaller", 2),
    "depth": _relations("relational", "behind", 2),
    "sameness": _relations("relational", "same_shape", 4),
    "proximity": Construction("relational", _proximity),
    "comparative": Construction("selection", _extreme, [0]),
    "superlative": Construction("selection", _extreme, [1]),
    "nearest": Construction("selection", _nearest),
    "count": Construction("quantification", _count, [0]),
    "partitive": Construction("quantification", _count, [1]),
    "ratio": Construction("quantification", _ratio),
    "proportion": Construction("quantification", _proportion),
    "difference": Construction("quantification", _difference),
    "multiple": Construction("quantification", _multiple),
    **{
        entry.name: Construction("logical", _compound, [number])
        for number, entry in enumerate(CONNECTIVES)
    },
}
CONSTRUCTION_NAMES = tuple(CONSTRUCTIONS)
_VARIANTS = np.array([(entry.variants[0], len(entry.variants)) for entry in CONSTRUCTIONS.values()])
_PROPOSERS = [entry.propose for entry in CONSTRUCTIONS.values()]
# Constructions with one proposer give trees of one structure, so they can share a batch.
STRUCTURE_GROUPS = np.array([_PROPOSERS.index(proposer) for proposer in _PROPOSERS])
IS_COMPOUND = np.array([proposer is _compound for proposer in _PROPOSERS])


def propose(prompt: Prompt) -> Caption:
    """A batch of captions. All the recipes must be of one structure group."""
    return _PROPOSERS[prompt.recipe[0, 0]](prompt)
