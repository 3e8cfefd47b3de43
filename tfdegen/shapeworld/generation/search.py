"""Chooses constructions for a batch, and searches for the captions of each structure together."""

import itertools
from collections.abc import Sequence

import numpy as np

from tfdegen.errors import UserError
from tfdegen.shapeworld.generation.config import DatasetConfig, weights_of
from tfdegen.shapeworld.generation.contrasts import Cases, Contrasts
from tfdegen.shapeworld.generation.proposals import (
    CONSTRUCTION_NAMES,
    IS_COMPOUND,
    NAMES_ONE_ATTRIBUTE,
    STRUCTURE_GROUPS,
)
from tfdegen.shapeworld.meaning.tree import leaf_fields
from tfdegen.shapeworld.world.draws import Array, Draws

# A contrast is a row of small numbers: the kind of its false caption, the old and the new value
# of its edit, the true caption's leaves, and the false caption's.
KIND, OLD, NEW, _LEAVES = range(4)


class CaptionSearch:
    """A recipe is a construction and two clauses, as indices into CONSTRUCTION_NAMES."""

    def __init__(self, config: DatasetConfig, about_withheld: bool = False) -> None:
        self._constructions = weights_of(CONSTRUCTION_NAMES, config.captions.constructions)
        self._clauses = weights_of(CONSTRUCTION_NAMES, config.captions.clauses)
        pairs = list(itertools.product(np.flatnonzero(self._clauses), repeat=2))
        self.possible_recipes = np.array(
            [
                (construction, *clauses)
                for construction in np.flatnonzero(self._constructions)
                for clauses in (pairs if IS_COMPOUND[construction] else [(0, 0)])
            ]
        )
        groups, firsts = np.unique(self.groups(self.possible_recipes), return_index=True)
        self._contrasts = {}
        for group, recipe in zip(groups.tolist(), self.possible_recipes[firsts], strict=True):
            self._contrasts[group] = Contrasts(config, recipe, about_withheld)
            if not any(self._contrasts[group].method_weights):
                raise UserError(
                    "none of captions.false_captions applies to the construction "
                    f"'{CONSTRUCTION_NAMES[recipe[0]]}'; add second_world"
                )
        self.structures = {group: each.structure for group, each in self._contrasts.items()}
        self.width = max(len(leaf_fields(structure)) for structure in self.structures.values())
        # The withheld split is about a colour and a shape together.
        able = np.where(NAMES_ONE_ATTRIBUTE, 0, self._constructions)
        if about_withheld and able.any():
            self._constructions = able.tolist()
            weights = able.take(self.possible_recipes[:, 0])
            self.possible_recipes = self.possible_recipes.compress(weights > 0, axis=0)

    def draw_recipes(self, draws: Draws) -> Array:
        construction = draws.weighted(self._constructions)
        clauses = [draws.weighted(self._clauses) * IS_COMPOUND[construction] for _ in range(2)]
        return np.stack([construction, *clauses], axis=1)

    @staticmethod
    def groups(recipes: Array) -> Array:
        """Equal numbers for recipes whose trees have the same structure."""
        return STRUCTURE_GROUPS[recipes] @ len(STRUCTURE_GROUPS) ** np.arange(3)

    def true_leaves(self, contrasts: Array) -> Array:
        return contrasts[..., _LEAVES : _LEAVES + self.width]

    def false_leaves(self, contrasts: Array) -> Array:
        return contrasts[..., _LEAVES + self.width :]

    def needs_second_world(self, recipes: Array, draws: Draws) -> Array:
        """Whether `find` would look at each case's second world, for a false caption."""
        needed, groups = np.zeros(len(recipes), bool), self.groups(recipes)
        for group in np.unique(groups).tolist():
            members, search = np.flatnonzero(groups == group), self._contrasts[group]
            chosen = _methods(draws[members], search.method_weights)
            needed[members] = chosen != search.methods.index(search.by_exchange)
        return needed

    def find(self, cases: Cases, true_only: bool) -> tuple[Array, Array]:
        """Which cases have a contrast, and the contrasts."""
        found = np.zeros(len(cases.rows), bool)
        contrasts = np.zeros((len(found), _LEAVES + 2 * self.width), np.int8)
        groups = self.groups(cases.recipes)
        for group in np.unique(groups).tolist():
            members, search = np.flatnonzero(groups == group), self._contrasts[group]
            methods = (search.true_only,) if true_only else search.methods
            weights = (1,) if true_only else search.method_weights
            chosen = _methods(cases.draws[members], weights)
            for number in np.unique(chosen).tolist():
                items = members[chosen == number]
                found[items], (header, true, false) = methods[number](cases.subset(items))
                contrasts[items, :_LEAVES] = header
                self.true_leaves(contrasts)[items, : true.shape[1]] = true
                self.false_leaves(contrasts)[items, : true.shape[1]] = false
        return found, contrasts


def _methods(draws: Draws, weights: Sequence[float]) -> Array:
    return draws.child("method").weighted(weights)
