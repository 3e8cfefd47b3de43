"""One-edit changes to captions: all the neighbours of one tree, and a random edit of a batch."""

import itertools
from typing import NamedTuple

import numpy as np

from tfdegen.shapeworld.meaning import relations
from tfdegen.shapeworld.meaning.relations import DEPTH, HORIZONTAL, OPPOSITES, SHADE, VERTICAL
from tfdegen.shapeworld.meaning.tree import (
    ANY,
    Caption,
    Leaf,
    Structure,
    build,
    flatten,
    leaf_fields,
)
from tfdegen.shapeworld.world.draws import Array, Draws

# What changed, by the name of the leaf. A relation changed to its opposite is reversed.
_CHANGES = {
    "color": "color",
    "shape": "shape",
    "relation": "relation",
    "farther": "reversed_relation",
    "negated": "negation",
    "number": "number",
    "total": "number",
    "fraction": "number",
    "factor": "number",
    "comparator": "quantifier",
    "quantifier": "quantifier",
    "fewer": "quantifier",
    "connective": "connective",
}
# Edits that exchange two values of a leaf throughout a caption. Exchanging them in the world as
# well gives an equally likely world, so the false caption is as likely as the true one.
EXCHANGES = {
    "color": "color",
    "shape": "shape",
    "binding": "color",
    "swapped_attributes": "color",
    "reversed_relation": "relation",
    "swapped_shapes": "shape",
    "swapped_directions": "relation",
}
# Those in which the caption has both of the values.
_SWAPS = ("swapped_attributes", "swapped_shapes", "swapped_directions")
# Edits with no such symmetry. A second world, in which the two captions trade labels, stands in.
REWORDINGS = ("negation", "number", "quantifier", "connective")
FALSE_KINDS = ("second_world", *EXCHANGES, *REWORDINGS)
_IS_SWAP = np.isin(FALSE_KINDS, _SWAPS)
# The relations that a mirror, a reversed order or an inverted shade turns round.
_REVERSIBLE = relations.codes_of(HORIZONTAL, VERTICAL, SHADE, DEPTH)
_REVERSED = np.array([new if old in _REVERSIBLE else old for old, new in enumerate(OPPOSITES)])
_FEWEST_IN_A_TOTAL = 2


class Neighbor(NamedTuple):
    change: str
    caption: Caption


def neighbors(caption: Caption) -> list[Neighbor]:
    """Every caption that differs from this one by one value, or by swapping two colours or shapes.

    Nothing is added or dropped, so a neighbour says as much as the caption does.

    Returns:
        For each, the kind of change and the tree.

    >>> from tfdegen.shapeworld import parse, realize
    >>> edits = neighbors(parse("A square is above a cross."))
    >>> [realize(tree) for change, tree in edits if change == "reversed_relation"]
    ['A square is below a cross.']
    """
    structure, leaves = flatten(caption)
    edits = neighboring_leaves(structure, leaves)
    return [Neighbor(change, build(structure, edited)) for change, edited in edits]


def neighboring_leaves(structure: Structure, leaves: list[Leaf]) -> list[tuple[str, list[Leaf]]]:
    """As `neighbors`, with only the leaves of each tree."""
    fields = leaf_fields(structure)
    found = []

    def add(change: str, values: dict[int, int]) -> None:
        edited = leaves.copy()
        for place, value in values.items():
            edited[place] = value
        found.append((change, edited))

    for place, ((field, choices), leaf) in enumerate(zip(fields, leaves, strict=True)):
        if field in _CHANGES and leaf != ANY:
            for value in range(_FEWEST_IN_A_TOTAL if field == "total" else 0, choices):
                if value != leaf:
                    opposite = field == "relation" and value == OPPOSITES[leaf]
                    add("reversed_relation" if opposite else _CHANGES[field], {place: value})
    for attribute in ("color", "shape"):
        for first, second in itertools.combinations(columns(structure, attribute), 2):
            if ANY != leaves[first] != leaves[second] != ANY:
                add("swapped_attributes", {first: leaves[second], second: leaves[first]})
    return found


def columns(structure: Structure, field: str) -> list[int]:
    return [place for place, (name, _) in enumerate(leaf_fields(structure)) if name == field]


def places(structure: Structure, kind: str) -> list[int]:
    """The leaves that a kind of false caption may change; none if it does not apply."""
    if kind in EXCHANGES:
        found = columns(structure, EXCHANGES[kind])
        return found if kind not in _SWAPS or len(found) > 1 else []
    changes = [_CHANGES.get(field) for field, _ in leaf_fields(structure)]
    return [place for place, change in enumerate(changes) if change == kind]


class Edited(NamedTuple):
    valid: Array  # [n]
    leaves: Array  # [leaves, n]
    old: Array  # [n], the value that was changed
    new: Array  # [n]


def _pick_leaf(
    structure: Structure, leaves: Array, kinds: Array, draws: Draws
) -> tuple[Array, Array]:
    """The leaves that each caption's edit may change, and one of them."""
    table = np.zeros((len(leaves), len(FALSE_KINDS)), bool)
    for number, kind in enumerate(FALSE_KINDS):
        table[places(structure, kind), number] = True
    editable = table.take(kinds, axis=1) & (leaves != ANY)
    return editable, draws.among(editable)


def exchange(
    structure: Structure,
    leaves: Array,
    kinds: Array,
    draws: Draws,
    *,
    colors: Array,
    shapes: Array,
    color_in_world: Array,
) -> Edited:
    """Applies one of EXCHANGES to each caption. `kinds` indexes FALSE_KINDS."""
    cases = np.arange(len(kinds))
    editable, place = _pick_leaf(structure, leaves, kinds, draws)
    old = leaves[place, cases]
    replacements = {
        "color": np.take(colors, draws.below(len(colors))),
        "shape": np.take(shapes, draws.below(len(shapes))),
        "binding": color_in_world,
        "swapped_attributes": leaves[draws.among(editable & (leaves != old)), cases],
        "reversed_relation": _REVERSED.take(old, mode="clip"),
    }
    replacements["swapped_shapes"] = replacements["swapped_attributes"]
    replacements["swapped_directions"] = replacements["reversed_relation"]
    new = np.stack([replacements.get(kind, old) for kind in FALSE_KINDS])[kinds, cases]
    was_old, was_new = editable & (leaves == old), editable & (leaves == new)
    swapped = _IS_SWAP[kinds]
    valid = (old != new) & (was_old.sum(axis=0) == 1) & (was_new.sum(axis=0) == swapped)
    edited = np.where(was_old, new, np.where(was_new, old, leaves))
    return Edited(valid, np.where(valid, edited, leaves), old, new)


def reword(structure: Structure, leaves: Array, kinds: Array, draws: Draws) -> Edited:
    """Applies one of REWORDINGS to each caption. A number moves by one."""
    cases = np.arange(len(kinds))
    editable, place = _pick_leaf(structure, leaves, kinds, draws)
    old = leaves[place, cases]
    choices = np.array([count for _, count in leaf_fields(structure)])[place]
    step, other = draws.below(2) * 2 - 1, (old + 1 + draws.below(choices - 1)) % choices
    new = np.where(kinds == FALSE_KINDS.index("number"), old + step, other)
    valid = editable[place, cases] & (new >= 0) & (new < choices)
    edited = leaves.copy()
    edited[place, cases] = np.where(valid, new, old)
    return Edited(valid, edited, old, new)
