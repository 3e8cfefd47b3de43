"""The constructions that a data set can ask for, and how to propose each for a batch of worlds.

A proposal only has to be true often. The search checks every one.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning import comparisons, relations
from tfdegen.shapeworld.meaning.count_comparisons import FACTORS, HALVES, Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import SELECTORS, Extreme, Kind, Nearest, The, count_of
from tfdegen.shapeworld.meaning.predicates import Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import (
    COMPARATORS,
    EXACTLY,
    FRACTION_TERMS,
    LESS,
    MORE,
    NO,
    PROPER_FRACTIONS,
    QUANTIFIERS,
    Count,
    Proportion,
    Ratio,
)
from tfdegen.shapeworld.meaning.relations import (
    COLOR,
    DEPTH,
    HORIZONTAL,
    SHADE,
    SHAPE,
    SIZE,
    VERTICAL,
)
from tfdegen.shapeworld.meaning.scene import TRUE, Scene
from tfdegen.shapeworld.meaning.sentences import AND, CONNECTIVES, Compound, Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Caption
from tfdegen.shapeworld.world.draws import Array, Draws


@dataclasses.dataclass
class Topic:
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
        construction = self.recipe[:, 0]
        return _VARIANTS[construction, self.draws.below(_VARIANT_COUNTS[construction])]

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

    def divide(
        self, objects: Array, division: Array, others: Array | None = None
    ) -> tuple[Kind, Is]:
        """A subject and what is said of it, which share out an object's colour and shape."""
        color, shape = self.attributes(objects)
        said_color, said_shape = (color, shape) if others is None else self.attributes(others)
        subject = Kind(
            np.where(division == BY_COLOR, color, ANY), np.where(division == BY_SHAPE, shape, ANY)
        )
        said = Kind(
            np.where((division == BY_COLOR) | (division == ONLY_SHAPE), ANY, said_color),
            np.where((division == BY_SHAPE) | (division == ONLY_COLOR), ANY, said_shape),
        )
        return subject, Is(0, said)

    def any_division(self) -> Array:
        return np.take(list(_DIVISION_WEIGHTS), self.draws.weighted([*_DIVISION_WEIGHTS.values()]))

    def by_color_or_shape(self) -> Array:
        return np.take([BY_COLOR, BY_SHAPE], self.draws.below(2))


# "A red shape is a square", "a square is red", "a shape is red", "… a square", "… a red square".
BY_COLOR, BY_SHAPE, ONLY_COLOR, ONLY_SHAPE, BOTH = range(5)
_SIDES = relations.codes_of(HORIZONTAL, VERTICAL)
_DIVISION_WEIGHTS = {BY_COLOR: 3, BY_SHAPE: 3, ONLY_COLOR: 1, ONLY_SHAPE: 1, BOTH: 1}


def _existential(topic: Topic) -> Caption:
    return Exists(0, topic.describe(topic.pick()))


def _predication(topic: Topic) -> Caption:
    return Statement(*topic.divide(topic.pick(), topic.any_division()))


def _relation(topic: Topic) -> Caption:
    scene, relation, negated = topic.scene, topic.variant(), topic.negated()
    pairs = relations.holds(relation, scene) * (1 - 2 * negated).astype(np.int8)
    fitting = (scene.without_self(pairs) == TRUE) & scene.present[:, None] & scene.present[None]
    subject = topic.pick(fitting.any(axis=1))
    reference = topic.pick(fitting[subject, :, topic.cases].T)
    return Statement(
        topic.describe(subject), Relation(negated, relation, topic.describe(reference))
    )


def _unique(topic: Topic) -> The:
    scene = topic.scene
    twins = comparisons.alike(scene.color.astype(np.int16) * 256 + scene.shape).sum(
        axis=1, dtype=np.int8
    )
    return The(topic.describe(topic.pick((twins == 1) & scene.present)))


def _proximity(topic: Topic) -> Caption:
    subject, rival = topic.describe(topic.pick()), topic.describe(topic.pick())
    predicate = Proximity(topic.negated(), topic.draws.below(2), _unique(topic), rival)
    return Statement(subject, predicate)


def _candidates(topic: Topic, division: Array, superlative: Array) -> Kind:
    """A colour or a shape that two objects share; for a superlative, two or more."""
    scene = topic.scene
    values = np.where(division == BY_COLOR, scene.color, scene.shape)
    sharing = comparisons.alike(values).sum(axis=1, dtype=np.int8)
    enough = scene.present & np.where(superlative, sharing > 1, sharing == 2)
    return topic.divide(topic.pick(enough), division)[0]


def _of_selected(topic: Topic, subject: Extreme | Nearest, division: Array) -> Caption:
    selected = topic.pick(subject.truth(topic.scene) == TRUE)
    return Statement(subject, topic.divide(selected, division)[1])


def _extreme(topic: Topic) -> Caption:
    superlative, relation = topic.variant(), topic.draws.below(len(SELECTORS))
    # Shades compare within a colour, and sizes within a shape.
    division = np.select(
        [relations.is_of(relation, SIZE), relations.is_of(relation, SHADE)],
        [BY_SHAPE, BY_COLOR],
        topic.by_color_or_shape(),
    )
    subject = Extreme(_candidates(topic, division, superlative), relation, superlative)
    return _of_selected(topic, subject, division)


def _nearest(topic: Topic) -> Caption:
    superlative, farther = topic.draws.below(2), topic.draws.below(2)
    division = topic.by_color_or_shape()
    subject = Nearest(
        _candidates(topic, division, superlative), farther, superlative, _unique(topic)
    )
    return _of_selected(topic, subject, division)


def _between_selected(topic: Topic) -> Caption:
    """As in "the left square is bigger than the right square"; sameness is of any shapes."""
    relation, side = topic.variant(), np.take(_SIDES, topic.draws.below(len(_SIDES)))
    by_shape, by_color = relations.is_of(relation, SIZE), relations.is_of(relation, SHADE)
    division = np.select([by_shape, by_color], [BY_SHAPE, BY_COLOR], BOTH)
    kind = _candidates(topic, division, np.array(True))
    superlative = (count_of(kind.members(topic.scene)) > 2).astype(np.intp)
    subject, other = (Extreme(kind, end, superlative) for end in (side, relations.OPPOSITES[side]))
    return Statement(subject, Relation(topic.negated(), relation, other))


def _sizes(topic: Topic, subject: Kind, said: Is) -> tuple[Array, Array]:
    members = subject.members(topic.scene)
    return count_of(members & said.kind.members(topic.scene)), count_of(members)


# For each comparator, two numbers near the true count that make the sentence true.
_TRUE_OFFSETS = {"exactly": (0, 0), "not_exactly": (-1, 1), "fewer_than": (1, 2)}
_TRUE_OFFSETS |= {"more_than": (-1, -2), "at_most": (0, 1), "at_least": (0, -1)}


def _count(topic: Topic) -> Caption:
    subject, said = topic.divide(topic.pick(), topic.any_division())
    count, size = _sizes(topic, subject, said)
    comparator, slack = topic.draws.below(len(COMPARATORS)), topic.draws.below(2)
    offsets = np.array([_TRUE_OFFSETS[each.name] for each in COMPARATORS])
    number = np.maximum(count + offsets[comparator, slack], 0)
    return Count(subject, said, np.where(topic.variant(), size, ANY), comparator, number)


def _ratio(topic: Topic) -> Caption:
    subject, said = topic.divide(topic.pick(), topic.any_division())
    count, size = _sizes(topic, subject, said)
    comparator, fraction = topic.draws.below(len(COMPARATORS)), topic.draws.below(PROPER_FRACTIONS)
    numerators, denominators = FRACTION_TERMS[:, :PROPER_FRACTIONS, None]
    exact = topic.pick(count * denominators == size * numerators)
    return Ratio(subject, said, ANY, comparator, np.where(comparator == EXACTLY, exact, fraction))


def _proportion(topic: Topic) -> Caption:
    quantifier, objects = topic.draws.below(len(QUANTIFIERS)), topic.pick()
    # "No square is red" takes its colour from another object.
    others = np.where(quantifier == NO, topic.pick(), objects)
    subject, said = topic.divide(objects, topic.any_division(), others)
    return Proportion(subject, said, ANY, quantifier)


def _two_kinds(topic: Topic) -> tuple[Kind, Kind, Is, Array, Array]:
    division, first = topic.by_color_or_shape(), topic.pick()
    subject, said = topic.divide(first, division)
    scene = topic.scene
    second = topic.pick(said.kind.members(scene) & ~subject.members(scene))
    rival = topic.divide(second, division)[0]
    return subject, rival, said, _sizes(topic, subject, said)[0], _sizes(topic, rival, said)[0]


def _difference(topic: Topic) -> Caption:
    subject, rival, said, ours, theirs = _two_kinds(topic)
    return Difference(subject, rival, said, (ours < theirs).astype(np.intp), np.abs(ours - theirs))


def _multiple(topic: Topic) -> Caption:
    subject, rival, said, ours, theirs = _two_kinds(topic)
    factor = topic.draws.below(len(FACTORS))
    comparator = np.take([LESS, EXACTLY, MORE], np.sign(2 * ours - theirs * HALVES[factor]) + 1)
    return Multiple(subject, rival, said, comparator, factor)


def _compound(topic: Topic) -> Caption:
    connective = topic.variant()
    # Any connective but "and" can be true with a false clause.
    invention = np.where(connective == AND, 0, 0.4)
    clauses = [
        propose(dataclasses.replace(topic, recipe=topic.recipe[:, [side]], invention=invention))
        for side in (1, 2)
    ]
    return Compound(connective, *clauses)


class Construction(NamedTuple):
    family: str
    propose: Callable[[Topic], Caption]
    # What `propose` may put in the leaf that tells it from the others with that function.
    variants: Sequence[int] = (0,)


def _relations(family: str, *dimensions: relations.Dimension) -> Construction:
    return Construction(family, _relation, relations.codes_of(*dimensions))


CONSTRUCTIONS = {
    "existential": Construction("existential", _existential),
    "predication": Construction("existential", _predication),
    "spatial": _relations("spatial", HORIZONTAL, VERTICAL),
    "shade": _relations("relational", SHADE),
    "size": _relations("relational", SIZE),
    "depth": _relations("relational", DEPTH),
    "sameness": _relations("relational", SHAPE, COLOR),
    "proximity": Construction("relational", _proximity),
    "comparative": Construction("selection", _extreme, [0]),
    "superlative": Construction("selection", _extreme, [1]),
    "nearest": Construction("selection", _nearest),
    "selected_degree": Construction(
        "selection", _between_selected, relations.codes_of(SIZE, SHADE)
    ),
    "selected_sameness": Construction(
        "selection", _between_selected, relations.codes_of(SHAPE, COLOR)
    ),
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
_VARIANT_COUNTS = np.array([len(entry.variants) for entry in CONSTRUCTIONS.values()])
_VARIANTS = np.array([np.resize(c.variants, _VARIANT_COUNTS.max()) for c in CONSTRUCTIONS.values()])
_PROPOSERS = [entry.propose for entry in CONSTRUCTIONS.values()]
# Constructions with one proposer give trees of one structure, so they can share a batch.
STRUCTURE_GROUPS = np.array([_PROPOSERS.index(proposer) for proposer in _PROPOSERS])
IS_COMPOUND = np.array([proposer is _compound for proposer in _PROPOSERS])
NAMES_ONE_ATTRIBUTE = np.array([proposer is _between_selected for proposer in _PROPOSERS])


def propose(topic: Topic) -> Caption:
    """A batch of captions. All the recipes must be of one structure group."""
    return _PROPOSERS[topic.recipe[0, 0]](topic)
