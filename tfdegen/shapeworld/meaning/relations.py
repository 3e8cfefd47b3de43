"""The relations between two objects. Each is one direction of a dimension.

A tree holds a relation as its place in RELATIONS. That number is only a code: opposites, converses
and everything else come from the entry's fields.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning import comparisons
from tfdegen.shapeworld.meaning.comparisons import Comparison, along, degree, direction, sameness
from tfdegen.shapeworld.meaning.scene import Scene
from tfdegen.shapeworld.meaning.tree import Leaf, Skeleton
from tfdegen.shapeworld.world.draws import Array


class Dimension(NamedTuple):
    """Something that two objects are compared in."""

    relate: Comparison  # as in "is to the left of"
    rank: Comparison | None = None  # as in "the leftmost"
    comparable: Comparison = comparisons.distinct  # which objects it ranks against each other
    symmetric: bool = False


HORIZONTAL = Dimension(direction("x", "y"), along("x"))
VERTICAL = Dimension(direction("y", "x"), along("y"))
SHADE = Dimension(degree("shade", "color"), degree("shade", "color"), comparisons.sharing("color"))
SIZE = Dimension(degree("area", "shape"), degree("area", "shape"), comparisons.sharing("shape"))
DEPTH = Dimension(comparisons.depth)
SHAPE = Dimension(sameness("shape"), symmetric=True)
COLOR = Dimension(sameness("color"), symmetric=True)
IDENTITY = Dimension(comparisons.distinct, symmetric=True)

# (graph, subject, reference) to the event that relates them.
Link = Callable[[Skeleton, int, int], int]


def _preposition(predicate: str) -> Link:
    return lambda graph, subject, reference: graph.event(predicate, ARG1=subject, ARG2=reference)


def _side(predicate: str) -> Link:
    def link(graph: Skeleton, subject: int, reference: int) -> int:
        side = graph.thing(predicate, ARG1=reference)
        graph.quantifier("_the_q", side)
        return graph.event("_to_p", ARG1=subject, ARG2=side)

    return link


def _comparative(predicate: str) -> Link:
    def link(graph: Skeleton, subject: int, reference: int) -> int:
        adjective = graph.event(predicate, ARG1=subject)
        graph.event("more_comp", ARG1_EQ=adjective, ARG2=reference)
        return adjective

    return link


def _attribute(predicate: str, same: bool = False) -> Link:
    def link(graph: Skeleton, subject: int, reference: int) -> int:
        noun = graph.thing(predicate)
        graph.quantifier("_the_q" if same else "_a_q", noun)
        adjective = graph.event("_same_a_as" if same else "_different_a_than-from", ARG1_EQ=noun)
        graph.event("comp_equal" if same else "comp", ARG1_EQ=adjective, ARG2=reference)
        return graph.event("_be_v_id", ARG1=subject, ARG2=noun)

    return link


def _besides(graph: Skeleton, subject: int, reference: int) -> int:
    event = graph.event("_exist_v_1", ARG1=subject)
    graph.event("_besides_p", ARG1_EQ=event, ARG2=reference)
    return event


class RelationEntry(NamedTuple):
    name: str
    dimension: Dimension
    sign: int  # 1 where the subject has more of the dimension, or differs in it; otherwise -1
    words: str | None
    link: Link


_SAME_COLOR = "the same color as|the same colour as"
_OTHER_COLOR = "a different color from|a different colour from"
# Those that can select an object come first, since a selector's codes count from 0 too.
RELATIONS = (
    RelationEntry("left_of", HORIZONTAL, -1, "to the left of|left of", _side("_left_n_of")),
    RelationEntry("right_of", HORIZONTAL, 1, "to the right of|right of", _side("_right_n_of")),
    RelationEntry("above", VERTICAL, -1, "above", _preposition("_above_p")),
    RelationEntry("below", VERTICAL, 1, "below", _preposition("_below_p")),
    RelationEntry("darker", SHADE, -1, "darker than", _comparative("_dark_a_1")),
    RelationEntry("lighter", SHADE, 1, "lighter than", _comparative("_light_a_1")),
    RelationEntry("smaller", SIZE, -1, "smaller than", _comparative("_small_a_1")),
    RelationEntry("bigger", SIZE, 1, "bigger than|larger than", _comparative("_big_a_1")),
    RelationEntry("behind", DEPTH, -1, "behind", _preposition("_behind_p")),
    RelationEntry("in_front_of", DEPTH, 1, "in front of", _preposition("_in+front+of_p")),
    RelationEntry("same_shape", SHAPE, -1, "the same shape as", _attribute("_shape_n_1", True)),
    RelationEntry("other_shape", SHAPE, 1, "a different shape from", _attribute("_shape_n_1")),
    RelationEntry("same_color", COLOR, -1, _SAME_COLOR, _attribute("_color_n_1", True)),
    RelationEntry("other_color", COLOR, 1, _OTHER_COLOR, _attribute("_color_n_1")),
    RelationEntry("besides", IDENTITY, 1, None, _besides),
)
RELATION_NAMES = tuple(relation.name for relation in RELATIONS)
RELATION_CODES = {name: code for code, name in enumerate(RELATION_NAMES)}
BESIDES = RELATION_CODES["besides"]
_DIMENSIONS = list(dict.fromkeys(relation.dimension for relation in RELATIONS))
_DIMENSION_CODES = np.array([_DIMENSIONS.index(relation.dimension) for relation in RELATIONS])
_SIGNS = np.array([relation.sign for relation in RELATIONS], np.int8)
_DIRECTIONS = {(entry.dimension, entry.sign): code for code, entry in enumerate(RELATIONS)}
# By code. A relation with no opposite has its own code.
OPPOSITES = np.array([_DIRECTIONS.get((d, -sign), code) for (d, sign), code in _DIRECTIONS.items()])


def converse(relation: int) -> int:
    """The relation that holds the other way round.

    >>> RELATION_NAMES[converse(RELATION_CODES["above"])]
    'below'
    """
    return relation if RELATIONS[relation].dimension.symmetric else int(OPPOSITES[relation])


def codes_of(*dimensions: Dimension) -> list[int]:
    """The relations of these dimensions."""
    return [code for code, entry in enumerate(RELATIONS) if entry.dimension in dimensions]


def is_of(relation: Leaf, *dimensions: Dimension) -> Array:
    """Whether each relation is of one of these dimensions."""
    return np.array([entry.dimension in dimensions for entry in RELATIONS])[relation]


def holds(relation: Leaf, scene: Scene, sense: str = "relate") -> Array:
    """The truth of each case's relation, for each two objects.

    Args:
        relation: a code, or one for each case.
        scene: the cases' worlds.
        sense: which of a Dimension's comparisons to make.

    Returns:
        Truth values [subject, reference, case].
    """
    relation, comparison = np.broadcast_to(relation, len(scene)), operator.attrgetter(sense)
    dimensions, signs = _DIMENSION_CODES[relation], _SIGNS[relation]
    needed = np.flatnonzero(np.bincount(dimensions)).tolist()
    if len(needed) == 1:
        return scene.without_self(comparison(_DIMENSIONS[needed[0]])(scene, signs))
    pairs = np.empty((len(scene), scene.slots, scene.slots), np.int8)
    for code in needed:
        cases = np.flatnonzero(dimensions == code)
        pairs[cases] = comparison(_DIMENSIONS[code])(scene[cases], signs[cases]).transpose(2, 0, 1)
    return scene.without_self(np.ascontiguousarray(pairs.transpose(1, 2, 0)))
