"""Turns example numbers into worlds and captions, as numbers: no pixels and no words yet."""

import functools
from typing import NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.shapeworld.generation import sampling
from tfdegen.shapeworld.generation.config import DatasetConfig
from tfdegen.shapeworld.generation.contrasts import Cases
from tfdegen.shapeworld.generation.proposals import CONSTRUCTION_NAMES, IS_COMPOUND
from tfdegen.shapeworld.generation.search import KIND, NEW, OLD, CaptionSearch
from tfdegen.shapeworld.meaning.edits import EXCHANGES, FALSE_KINDS
from tfdegen.shapeworld.meaning.scene import FALSE, Scene
from tfdegen.shapeworld.meaning.tree import build
from tfdegen.shapeworld.world.draws import Array, Draws, first_success
from tfdegen.shapeworld.world.worlds import Worlds

# How many worlds are drawn before giving up. A config that passes the trial has so much room in
# hand that an endless stream does not fail.
_TRIAL_PATIENCE = 150
_PATIENCE = 20_000
_IS_EXCHANGE = np.isin(FALSE_KINDS, list(EXCHANGES))


class Plan(NamedTuple):
    """N worlds with K captions each."""

    worlds: Worlds
    recipes: Array  # [N, K, 3]
    leaves: Array  # [N, K, width]
    labels: Array  # bool [N, K]
    kinds: Array  # [N, K], an index into FALSE_KINDS
    unshown: Array  # the leaves of the captions with the other labels

    def subset(self, rows: slice) -> Plan:
        return Plan(self.worlds[rows], *(array[rows] for array in self[1:]))

    def both_labels(self) -> Plan:
        """With 2K captions: each is followed by the one that the coin did not choose."""
        plan = Plan(self.worlds, *(array.repeat(2, axis=1) for array in self[1:]))
        plan.leaves[:, 1::2], plan.unshown[:, 1::2] = self.unshown, self.leaves
        plan.labels[:, 1::2] = ~self.labels
        return plan


class Planner:
    """Plans the examples of one split."""

    def __init__(self, config: DatasetConfig, split: str, true_only: bool) -> None:
        self._config, self._split, self._true_only = config, split, true_only
        self._withheld = split == "withheld"
        self._search = CaptionSearch(config, self._withheld)
        # Every caption of the withheld split names the combination, so the image must vary.
        self._two_images = not true_only and (config.captions.paired or self._withheld)
        self._try_a_few()

    def _try_a_few(self) -> None:
        """Finds out cheaply what cannot be satisfied: failing on a whole batch takes minutes."""
        counts = np.full(4, max(self._config.counts(self._split)))
        draws = Draws.seeded(0, "trial", np.arange(len(counts)))
        sampling.sample_worlds(self._config, counts, counts < 0, draws, patience=_TRIAL_PATIENCE)
        recipes = self._search.possible_recipes
        draws = Draws.seeded(0, "trial", np.arange(len(recipes)))
        self._first_captions(recipes, draws, 1, _TRIAL_PATIENCE)

    def plan(self, indices: Array, seed: int, captions: int) -> Plan:
        """The first caption chooses the world, so asking for more captions changes neither."""
        search = self._search
        paired = self._two_images and self._config.captions.paired
        draws = Draws.seeded(seed, self._split, indices // 2 if paired else indices)
        recipes = search.draw_recipes(draws.child("recipe"))
        worlds, others, contrasts = self._first_captions(recipes, draws.child("world"), captions)
        coins = draws.child("label").block(captions).T
        labels = (coins < 0.5) | self._true_only
        recipes = np.repeat(recipes[:, None], captions, axis=1)
        contrasts = np.repeat(contrasts[:, None], captions, axis=1)
        if self._two_images:
            labels[:] = (labels[:, 0] ^ (paired & (indices % 2 == 1)))[:, None]
            rows = np.arange(len(worlds)) + len(worlds) * ~labels[:, 0]
            worlds = Worlds.concatenate([worlds, others])[rows]
        elif captions > 1:
            self._add_captions(worlds, others, recipes, contrasts, draws.child("more"))
        shows_true = labels[..., None] | self._two_images
        true, false = search.true_leaves(contrasts), search.false_leaves(contrasts)
        leaves, unshown = np.where(shows_true, [true, false], [false, true])
        return Plan(worlds, recipes, leaves, labels, contrasts[..., KIND], unshown)

    def _first_captions(
        self, recipes: Array, draws: Draws, captions: int, patience: int = _PATIENCE
    ) -> tuple[Worlds, Worlds, Array]:
        """Worlds, second worlds and their contrasts. A world that allows none is drawn again."""

        def attempt(items: Array, numbers: Array) -> tuple[Array, list[Array]]:
            own, count = draws[items].child(numbers), len(items)
            # Placing objects is slow, so second worlds are drawn only where they will be used.
            if self._true_only or self._two_images or captions > 1:
                needed = np.full(count, not self._true_only)
            else:
                needed = self._search.needs_second_world(recipes[items], own)
            both, other_rows = self._two_worlds(own, np.flatnonzero(needed))
            scenes = Scene(both, clear=True)
            cases = Cases(scenes, np.arange(count), other_rows, recipes[items], own)
            found, contrasts = self._search.find(cases, self._true_only)
            worlds, others = both[:count], both.take(other_rows)
            if self._two_images:
                legal, others = self._false_worlds(worlds, others, cases.recipes, contrasts)
                found &= legal
            return found, [contrasts, *worlds.arrays(), *others.arrays()]

        found, (contrasts, *arrays) = first_success(len(draws), attempt, patience, round_size=1536)
        if not found.all():
            recipe = recipes[~found][0]
            name, *clauses = (CONSTRUCTION_NAMES[number] for number in recipe)
            name += f" of {' and '.join(clauses)}" if IS_COMPOUND[recipe[0]] else ""
            raise UserError(
                f"found no '{name}' caption for the {self._split} split in {patience} worlds; "
                "give worlds more objects, variety or overlap, or change captions.constructions or "
                "captions.false_captions"
            )
        half = len(arrays) // 2
        return Worlds(*arrays[:half]), Worlds(*arrays[half:]), contrasts

    def _two_worlds(self, draws: Draws, seconds: Array) -> tuple[Worlds, Array]:
        """The worlds, followed by second worlds for the rows in `seconds`; and the row of each
        one's second world, which is its own if it has none."""
        count, allowed = len(draws), self._config.counts(self._split)
        keys = [draws.child("first").keys, draws[seconds].child("second").keys]
        both, rows = Draws(np.concatenate(keys)), np.arange(count + len(seconds))
        counts = np.take(allowed, both.below(len(allowed)))
        withheld = (rows < count) & self._withheld
        other_rows = rows[:count].copy()
        other_rows[seconds] = rows[count:]
        sample = functools.partial(sampling.sample_worlds, self._config, patience=_PATIENCE)
        # A twin would share the withheld object.
        if self._config.captions.second_world == "independent" or self._withheld:
            return sample(counts, withheld, both), other_rows
        worlds = sample(counts[:count], withheld[:count], both[rows[:count]])
        twins = sample(
            counts[seconds], withheld[seconds], both[rows[count:]], twins_of=worlds.take(seconds)
        )
        return Worlds.concatenate([worlds, twins]), other_rows

    def _false_worlds(
        self, worlds: Worlds, others: Worlds, recipes: Array, contrasts: Array
    ) -> tuple[Array, Worlds]:
        """Worlds in which the true captions are false. After an exchange, that is the same world
        with the same exchange made in it."""
        config, search, kinds = self._config, self._search, contrasts[:, KIND]
        legal, changed = sampling.exchanged(
            config.worlds, worlds, kinds, contrasts[:, OLD], contrasts[:, NEW]
        )
        if not self._withheld:
            unseen = sampling.combination_mask(config.combinations(withheld=True))
            legal &= ~unseen[changed.color, changed.shape].any(axis=1)
        scene, groups = Scene(changed, clear=True), search.groups(recipes)
        for group in np.unique(groups).tolist():
            rows = np.flatnonzero(groups == group)
            caption = build(search.structures[group], search.true_leaves(contrasts)[rows].T)
            legal[rows] &= caption.truth(scene[rows]) == FALSE
        exchange = _IS_EXCHANGE[kinds]
        rows = np.arange(len(worlds)) + len(worlds) * exchange
        return legal | ~exchange, Worlds.concatenate([others, changed])[rows]

    def _add_captions(
        self, worlds: Worlds, others: Worlds, recipes: Array, contrasts: Array, draws: Draws
    ) -> None:
        """Replaces the copies of each first caption, wherever the world allows another."""
        rows, slots = np.indices((len(worlds), recipes.shape[1] - 1)).reshape(2, -1)
        scenes = Scene(Worlds.concatenate([worlds, others]), clear=True)
        for number in range(3):
            own = draws[rows].child(slots).child(np.array(number))
            wanted = self._search.draw_recipes(own.child("recipe"))
            cases = Cases(scenes, rows, rows + len(worlds), wanted, own)
            found, more = self._search.find(cases, self._true_only)
            places = rows[found], slots[found] + 1
            recipes[places], contrasts[places] = wanted[found], more[found]
            rows, slots = rows[~found], slots[~found]
