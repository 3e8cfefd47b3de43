"""Finds worlds with a true and a false caption each, in a way that gives the label away to no one.

A coin decides afterwards which caption is shown, so the world says nothing about the label. Every
way of finding the false caption is symmetric: it is as likely to be some other world's true
caption, with this one as the false. So the caption says nothing either.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.shapeworld import edits, sampling
from tfdegen.shapeworld.config import DatasetConfig, weights_of
from tfdegen.shapeworld.draws import Array, Draws, first_success
from tfdegen.shapeworld.edits import EXCHANGES, FALSE_KINDS, REWORDINGS
from tfdegen.shapeworld.predicates import Is
from tfdegen.shapeworld.proposals import (
    CONSTRUCTION_NAMES,
    IS_COMPOUND,
    STRUCTURE_GROUPS,
    Prompt,
    propose,
)
from tfdegen.shapeworld.scene import FALSE, TRUE, Scene
from tfdegen.shapeworld.tree import Caption, NounPhrase, Structure, build, flatten, leaf_fields
from tfdegen.shapeworld.worlds import Worlds

_CAPTIONS_TRIED = 24
_ROUND_SIZE = 384
_METHODS = (("second_world",), tuple(EXCHANGES), REWORDINGS)
# A contrast is a row of small numbers: these three, then the leaves of each caption.
KIND, OLD, NEW, LEAVES = range(4)


class Cases(NamedTuple):
    """Captions to find: for each, a recipe, and its world and second world as rows of `scenes`."""

    scenes: Scene
    rows: Array
    other_rows: Array
    recipes: Array
    draws: Draws

    def subset(self, items: Array) -> "Cases":
        return Cases(
            self.scenes,
            self.rows[items],
            self.other_rows[items],
            self.recipes[items],
            self.draws[items],
        )

    def attempts(self, items: Array, numbers: Array) -> "Cases":
        cases = self.subset(items)
        return cases._replace(draws=cases.draws.child(numbers))

    def turned(self, where: Array) -> "Cases":
        """With the two worlds exchanged in some cases."""
        rows, others = np.where(where, [self.other_rows, self.rows], [self.rows, self.other_rows])
        return self._replace(rows=rows, other_rows=others)


class CaptionSearch:
    """Finds captions for given worlds."""

    def __init__(self, config: DatasetConfig) -> None:
        self._config, settings = config, config.captions
        self._constructions = weights_of(CONSTRUCTION_NAMES, settings.constructions)
        self._clauses = weights_of(CONSTRUCTION_NAMES, settings.clauses)
        self._withheld = sampling.combination_mask(config.combinations(withheld=True))
        clauses = np.flatnonzero(self._clauses)
        recipes = [
            (construction, *pair)
            for construction in np.flatnonzero(self._constructions)
            for pair in (
                itertools.product(clauses, clauses) if IS_COMPOUND[construction] else [(0, 0)]
            )
        ]
        self.structures: dict[int, Structure] = {}
        self._kind_weights: dict[int, Array] = {}
        self.possible_recipes = np.array(recipes)
        for recipe in self.possible_recipes[:, None]:
            if (group := int(self.groups(recipe)[0])) not in self.structures:
                self._add_group(group, recipe)
        self.width = max(len(leaf_fields(structure)) for structure in self.structures.values())

    def _add_group(self, group: int, recipe: Array) -> None:
        row = np.zeros(1, np.intp)
        cases = Cases(Scene(Worlds.empty(1, 2)), row, row, recipe, Draws.seeded(0, "", row))
        structure = self.structures[group] = flatten(propose(self._prompt(cases)))[0]
        applies = [
            kind == "second_world" or bool(edits.places(structure, kind)) for kind in FALSE_KINDS
        ]
        weights = np.array(weights_of(FALSE_KINDS, self._config.captions.false_captions)) * applies
        if not weights.any():
            raise UserError(
                f"none of captions.false_captions applies to the construction "
                f"'{CONSTRUCTION_NAMES[recipe[0, 0]]}'; add second_world"
            )
        self._kind_weights[group] = weights * [np.isin(FALSE_KINDS, kinds) for kinds in _METHODS]

    def draw_recipes(self, draws: Draws) -> Array:
        """A construction and two clauses for each item, as indices into CONSTRUCTIONS: [n, 3]."""
        construction = draws.weighted(self._constructions)
        clauses = [draws.weighted(self._clauses) * IS_COMPOUND[construction] for _ in range(2)]
        return np.stack([construction, *clauses], axis=1)

    @staticmethod
    def groups(recipes: Array) -> Array:
        """Equal numbers for recipes whose trees have the same structure."""
        return STRUCTURE_GROUPS[recipes] @ len(STRUCTURE_GROUPS) ** np.arange(3)

    def true_leaves(self, contrasts: Array) -> Array:
        return contrasts[..., LEAVES : LEAVES + self.width]

    def false_leaves(self, contrasts: Array) -> Array:
        return contrasts[..., LEAVES + self.width :]

    def find(self, cases: Cases, true_only: bool, about_withheld: bool) -> tuple[Array, Array]:
        """Which cases have a contrast, and the contrasts: int8 [n, LEAVES + 2 × width]."""
        found = np.zeros(len(cases.rows), bool)
        contrasts = np.zeros((len(found), LEAVES + 2 * self.width), np.int8)
        groups = self.groups(cases.recipes)
        for group in np.unique(groups).tolist():
            members = np.flatnonzero(groups == group)
            weights = self._kind_weights[group]
            methods = cases.draws[members].child("method").weighted(weights.sum(axis=1))
            search = _GroupSearch(self, self.structures[group], about_withheld)
            ways = [search.from_second_world, search.by_exchange, search.by_rewording]
            if true_only:
                methods, ways = 0 * methods, [search.true_only]
            for method in np.unique(methods).tolist():
                items = members[methods == method]
                found[items], (header, true, false) = ways[method](
                    cases.subset(items), weights[method]
                )
                contrasts[items, :LEAVES] = header
                self.true_leaves(contrasts)[items, : true.shape[1]] = true
                self.false_leaves(contrasts)[items, : true.shape[1]] = false
        return found, contrasts

    def _prompt(self, cases: Cases) -> Prompt:
        settings = self._config.captions
        rates = settings.omit_color, settings.omit_shape, settings.negation
        return Prompt(
            cases.scenes, cases.rows, cases.other_rows, cases.draws, *rates, cases.recipes
        )

    def names_withheld(self, caption: Caption) -> Array:
        """Whether it names a withheld combination, as "red triangle" or "a triangle is red"."""
        named = np.False_
        if not self._config.withheld.combinations:
            return np.asarray(named)
        for node in caption.walk():
            phrases = [
                child.description() for child in node.children() if isinstance(child, NounPhrase)
            ]
            predicate = getattr(node, "predicate", None)
            for color, shape in phrases:
                named = named | self._withheld[color, shape]
                if isinstance(predicate, Is):
                    named |= self._withheld[color, predicate.kind.shape]
                    named |= self._withheld[predicate.kind.color, shape]
        return np.asarray(named)


Found = tuple[Array, Sequence[Array]]


@dataclasses.dataclass
class _GroupSearch:
    """The ways to find contrasts, for cases of one structure. Each returns which cases it found,
    and three arrays: KIND, OLD and NEW; the true captions' leaves; and the false captions'."""

    owner: CaptionSearch
    structure: Structure
    about_withheld: bool

    def true_only(self, cases: Cases, weights: Array) -> Found:
        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            leaves = self._propose(tried)
            valid = self._sayable(leaves, True) & (
                self._truth(leaves, tried.scenes, tried.rows) == TRUE
            )
            return valid, [leaves.T]

        found, (leaves,) = _search(len(cases.rows), attempt)
        return found, [np.zeros(LEAVES), leaves, leaves]

    def from_second_world(self, cases: Cases, weights: Array) -> Found:
        """A caption true here and false in the second world, and one the other way round."""
        count = len(cases.rows)

        def attempt(items: Array, numbers: Array) -> Found:
            backward = items >= count
            tried = cases.attempts(items % count, 2 * numbers + backward).turned(backward)
            leaves = self._propose(tried)
            return self._separates(leaves, tried, self._sayable(leaves, ~backward)), [leaves.T]

        found, (leaves,) = _search(2 * count, attempt)
        return found[:count] & found[count:], [np.zeros(LEAVES), leaves[:count], leaves[count:]]

    def by_exchange(self, cases: Cases, weights: Array) -> Found:
        colors, shapes = map(np.unique, zip(*self.owner._config.combinations(), strict=True))

        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            true, scene, draws = self._propose(tried), tried.scenes[tried.rows], tried.draws
            kinds = draws.weighted(weights)
            seen = scene.color[draws.among(scene.present), np.arange(len(items))]
            edit = edits.exchange(
                self.structure,
                true,
                kinds,
                draws,
                colors=colors,
                shapes=shapes,
                color_in_world=seen,
            )
            valid = edit.valid & self._sayable(true, True) & self._sayable(edit.leaves, False)
            valid = self._narrow(valid, true, tried.scenes, tried.rows, TRUE)
            valid = self._narrow(valid, edit.leaves, tried.scenes, tried.rows, FALSE)
            return valid, [np.stack([kinds, edit.old, edit.new], axis=1), true.T, edit.leaves.T]

        return _search(len(cases.rows), attempt)

    def by_rewording(self, cases: Cases, weights: Array) -> Found:
        """Two captions one edit apart, whose labels here are reversed in the second world."""

        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            backward, kinds = tried.draws.chance(0.5), tried.draws.weighted(weights)
            proposed = self._propose(tried.turned(backward))
            edit = edits.reword(self.structure, proposed, kinds, tried.draws)
            true, false = np.where(backward, [edit.leaves, proposed], [proposed, edit.leaves])
            valid = edit.valid & self._sayable(true, True) & self._sayable(false, False)
            valid = self._separates(true, tried, valid)
            valid = self._separates(false, tried.turned(np.True_), valid)
            return valid, [np.stack([kinds, edit.old, edit.new], axis=1), true.T, false.T]

        return _search(len(cases.rows), attempt)

    def _propose(self, cases: Cases) -> Array:
        leaves = flatten(propose(self.owner._prompt(cases)))[1]
        table = np.empty((len(leaves), len(cases.rows)), np.int8)
        for row, leaf in zip(table, leaves, strict=True):
            row[:] = leaf
        return table

    def _sayable(self, leaves: Array, is_true_caption: Array | bool) -> Array:
        caption = build(self.structure, leaves)
        named = self.owner.names_withheld(caption)
        # The withheld split shows only its true captions, with two worlds each.
        fitting = named | np.logical_not(is_true_caption) if self.about_withheld else ~named
        return np.broadcast_to(fitting & caption.natural(), leaves.shape[1])

    def _truth(self, leaves: Array, scenes: Scene, rows: Array) -> Array:
        return build(self.structure, leaves).truth(scenes[rows])

    def _narrow(
        self, valid: Array, leaves: Array, scenes: Scene, rows: Array, truth: np.int8
    ) -> Array:
        """Keeps the valid cases that have this truth value, and evaluates no others."""
        narrowed, items = np.zeros(len(valid), bool), np.flatnonzero(valid)
        if len(items):
            narrowed[items] = self._truth(leaves.take(items, axis=1), scenes, rows[items]) == truth
        return narrowed

    def _separates(self, leaves: Array, cases: Cases, valid: Array) -> Array:
        valid = self._narrow(valid, leaves, cases.scenes, cases.rows, TRUE)
        return self._narrow(valid, leaves, cases.scenes, cases.other_rows, FALSE)


_search = functools.partial(first_success, limit=_CAPTIONS_TRIED, round_size=_ROUND_SIZE)
