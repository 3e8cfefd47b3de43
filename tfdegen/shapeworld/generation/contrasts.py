"""Finds a true and a false caption for each world, such that neither gives its label away.

A coin decides afterwards which of the two is shown, so the world says nothing about the label.
Every way of finding them is symmetric: some equally likely world has the same two captions with
their labels reversed. So the caption says nothing either.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfdegen.shapeworld.generation import sampling
from tfdegen.shapeworld.generation.config import DatasetConfig, weights_of
from tfdegen.shapeworld.generation.proposals import Topic, propose
from tfdegen.shapeworld.meaning import edits
from tfdegen.shapeworld.meaning.edits import EXCHANGES, FALSE_KINDS, REWORDINGS
from tfdegen.shapeworld.meaning.predicates import Is
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, Mask, Scene
from tfdegen.shapeworld.meaning.tree import Caption, NounPhrase, build, flatten
from tfdegen.shapeworld.world.draws import Array, Draws, first_success
from tfdegen.shapeworld.world.worlds import Worlds

# Which cases have a contrast; then the kind of false caption with the old and new value of its
# edit, the true captions' leaves, and the false captions', each with a row for each case.
Found = tuple[Array, Sequence[Array]]
_search = functools.partial(first_success, limit=24, round_size=2048)


class Cases(NamedTuple):
    """Captions to find: for each, a recipe, and its world and second world as rows of `scenes`."""

    scenes: Scene
    rows: Array
    other_rows: Array
    recipes: Array
    draws: Draws

    def subset(self, items: Array) -> Cases:
        rows, others = self.rows[items], self.other_rows[items]
        return Cases(self.scenes, rows, others, self.recipes.take(items, axis=0), self.draws[items])

    def attempts(self, items: Array, numbers: Array) -> Cases:
        cases = self.subset(items)
        return cases._replace(draws=cases.draws.child(numbers))

    def swapped(self, where: Mask) -> Cases:
        """With the two worlds exchanged in some cases."""
        rows, others = np.where(where, [self.other_rows, self.rows], [self.rows, self.other_rows])
        return self._replace(rows=rows, other_rows=others)


class Contrasts:
    """The search for all the recipes whose trees have the structure of `recipe`'s."""

    def __init__(self, config: DatasetConfig, recipe: Array, about_withheld: bool) -> None:
        self._settings, self._about_withheld = config.captions, about_withheld
        self._combinations = np.array(config.combinations()).T
        self._colors, self._shapes = map(np.unique, self._combinations)
        self._withheld = sampling.combination_mask(config.combinations(withheld=True))
        row = np.zeros(1, np.intp)
        nowhere = Cases(Scene(Worlds.empty(1, 2)), row, row, recipe[None], Draws.seeded(0, "", row))
        self.structure = flatten(self._tree(nowhere))[0]
        applies = [
            kind == "second_world" or bool(edits.places(self.structure, kind))
            for kind in FALSE_KINDS
        ]
        weights = np.multiply(weights_of(FALSE_KINDS, config.captions.false_captions), applies)
        self._exchanges = weights * np.isin(FALSE_KINDS, list(EXCHANGES))
        self._rewordings = weights * np.isin(FALSE_KINDS, REWORDINGS)
        self.methods = (self.from_second_world, self.by_exchange, self.by_rewording)
        second_world = weights[FALSE_KINDS.index("second_world")]
        self.method_weights = (second_world, self._exchanges.sum(), self._rewordings.sum())

    def true_only(self, cases: Cases) -> Found:
        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            leaves = self._propose(tried)
            return self._narrow(self._is_allowed(leaves, True), leaves, tried, TRUE), [leaves.T]

        found, (leaves,) = _search(len(cases.rows), attempt)
        return found, [np.zeros(1), leaves, leaves]

    def from_second_world(self, cases: Cases) -> Found:
        """A caption true here and false in the second world, and one the other way round."""
        count = len(cases.rows)

        def attempt(items: Array, numbers: Array) -> Found:
            backward = items >= count
            tried = cases.attempts(items % count, 2 * numbers + backward).swapped(backward)
            leaves = self._propose(tried)
            return self._separates(self._is_allowed(leaves, ~backward), leaves, tried), [leaves.T]

        found, (leaves,) = _search(2 * count, attempt)
        return found[:count] & found[count:], [np.zeros(1), leaves[:count], leaves[count:]]

    def by_exchange(self, cases: Cases) -> Found:
        """A true caption, and a false one with another colour, shape or direction."""

        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            true, scene, draws = self._propose(tried), tried.scenes[tried.rows], tried.draws
            kinds = draws.weighted(self._exchanges)
            edit = edits.exchange(
                self.structure,
                true,
                kinds,
                draws,
                colors=self._colors,
                shapes=self._shapes,
                color_in_world=scene.color[draws.among(scene.present), np.arange(len(items))],
            )
            valid = edit.valid & self._is_allowed(true, True) & self._is_allowed(edit.leaves, False)
            valid = self._narrow(self._narrow(valid, edit.leaves, tried, FALSE), true, tried, TRUE)
            return valid, [np.stack([kinds, edit.old, edit.new], axis=1), true.T, edit.leaves.T]

        return _search(len(cases.rows), attempt)

    def by_rewording(self, cases: Cases) -> Found:
        """Two captions one edit apart, whose labels here are reversed in the second world."""

        def attempt(items: Array, numbers: Array) -> Found:
            tried = cases.attempts(items, numbers)
            backward, kinds = tried.draws.chance(0.5), tried.draws.weighted(self._rewordings)
            proposed = self._propose(tried.swapped(backward))
            edit = edits.reword(self.structure, proposed, kinds, tried.draws)
            true, false = np.where(backward, [edit.leaves, proposed], [proposed, edit.leaves])
            valid = edit.valid & self._is_allowed(true, True) & self._is_allowed(false, False)
            valid = self._separates(valid, true, tried)
            valid = self._separates(valid, false, tried.swapped(np.True_))
            return valid, [np.stack([kinds, edit.old, edit.new], axis=1), true.T, false.T]

        return _search(len(cases.rows), attempt)

    def _tree(self, cases: Cases) -> Caption:
        rates = self._settings.omit_color, self._settings.omit_shape, self._settings.negation
        scene = cases.scenes[cases.rows]
        return propose(Topic(scene, cases.draws, cases.recipes, *rates, self._combinations))

    def _propose(self, cases: Cases) -> Array:
        """int8 [leaves, cases]."""
        leaves = flatten(self._tree(cases))[1]
        table = np.empty((len(leaves), len(cases.rows)), np.int8)
        for row, leaf in zip(table, leaves, strict=True):
            row[:] = leaf
        return table

    def _is_allowed(self, leaves: Array, is_true_caption: Array | bool) -> Array:
        """Whether a person would say each caption, and this split may."""
        caption = build(self.structure, leaves)
        named = self._names_withheld(caption, leaves.shape[1])
        # The withheld split shows only its true captions, each with a true or a false image.
        fitting = named | np.logical_not(is_true_caption) if self._about_withheld else ~named
        return fitting & caption.natural()

    def _names_withheld(self, caption: Caption, count: int) -> Array:
        """Whether it names a withheld combination, as "red triangle" or "a triangle is red"."""
        named = np.zeros(count, bool)
        for node in caption.walk() if self._withheld.any() else ():
            predicate = getattr(node, "predicate", None)
            for phrase in node.children():
                if isinstance(phrase, NounPhrase):
                    color, shape = phrase.description()
                    named |= self._withheld[color, shape]
                    if isinstance(predicate, Is):
                        named |= self._withheld[color, predicate.kind.shape]
                        named |= self._withheld[predicate.kind.color, shape]
        return named

    def _narrow(self, valid: Array, leaves: Array, cases: Cases, truth: np.int8) -> Array:
        """Keeps the valid cases that have this truth value, and evaluates no others."""
        narrowed, items = np.zeros(len(valid), bool), np.flatnonzero(valid)
        if len(items):
            caption = build(self.structure, leaves.take(items, axis=1))
            narrowed[items] = caption.truth(cases.scenes[cases.rows[items]]) == truth
        return narrowed

    def _separates(self, valid: Array, leaves: Array, cases: Cases) -> Array:
        valid = self._narrow(valid, leaves, cases.swapped(np.True_), FALSE)
        return self._narrow(valid, leaves, cases, TRUE)
