"""Draws batches of worlds, and changes them in the ways that false captions differ."""

import functools

import numpy as np

from tfdegen.errors import UserError
from tfdegen.shapeworld.generation.config import DatasetConfig, WorldSettings
from tfdegen.shapeworld.meaning import relations
from tfdegen.shapeworld.meaning.edits import EXCHANGES, FALSE_KINDS
from tfdegen.shapeworld.meaning.relations import DEPTH, HORIZONTAL, SHADE, VERTICAL
from tfdegen.shapeworld.world import shapes
from tfdegen.shapeworld.world.draws import Array, Draws, first_success, scaled
from tfdegen.shapeworld.world.worlds import ABSENT, Outlines, Worlds

_POSITIONS_TRIED = 48
_OVERLAP_POINTS = 64


def combination_mask(combinations: list[tuple[int, int]]) -> Array:
    """Indexed by colour and shape. The last row and column, for ABSENT or ANY, are false."""
    mask = np.zeros((len(shapes.COLORS) + 1, len(shapes.SHAPES) + 1), bool)
    for combination in combinations:
        mask[combination] = True
    return mask


def sample_worlds(
    config: DatasetConfig,
    counts: Array,
    withheld: Array,
    draws: Draws,
    patience: int,
    twins_of: Worlds | None = None,
) -> Worlds:
    """Worlds with `counts` objects. Where `withheld` is set, one is a withheld combination.

    A twin keeps all but the last object of its world. That one is drawn given the others, as the
    world's own was, so neither of the two is the likelier.
    """

    def attempt(items: Array, numbers: Array) -> tuple[Array, tuple[Array, ...]]:
        own = draws[items].child(numbers)
        given = None if twins_of is None else twins_of.take(items)
        worlds = _objects(config, counts[items], withheld[items], own, given)
        unplaced = worlds.present if given is None else _keep_all_but_last(worlds, given)
        return _place(config.worlds, worlds, unplaced, own), worlds.arrays()

    found, arrays = first_success(len(draws), attempt, patience, round_size=16)
    if not found.all():
        raise UserError(
            f"{counts[~found].min()} objects of size {list(config.worlds.size)} do not fit in an "
            "image; lower worlds.objects, size, gap or alignment, or raise worlds.overlap"
        )
    return Worlds(*arrays)


def _objects(
    config: DatasetConfig, counts: Array, withheld: Array, draws: Draws, given: Worlds | None
) -> Worlds:
    settings, room = config.worlds, config.max_objects
    kind, width, distortion, shade, rotation = draws.block(5 * room).reshape(5, room, -1)
    allowed = config.combinations()
    color, shape = np.array(allowed, np.int8).T.take(scaled(kind, len(allowed)), axis=1)
    cases = np.arange(len(draws))
    if settings.repetition:
        mask = combination_mask(allowed)
        for slot in range(1, room):
            chances = draws.block(4)
            sources = np.where(chances[:2] < settings.repetition, scaled(chances[2:], slot), slot)
            if given is not None:
                kept = slot < counts
                color[slot - 1, kept] = given.color[kept, slot - 1]
                shape[slot - 1, kept] = given.shape[kept, slot - 1]
            copied = color[sources[0], cases], shape[sources[1], cases]
            usable = mask[copied]
            color[slot, usable], shape[slot, usable] = copied[0][usable], copied[1][usable]
    if unseen := config.combinations(withheld=True):
        # Repeats let captions count the combination, and say "most" of it.
        slots = np.arange(room)[:, None] == draws.below(counts)
        slots |= draws.block(room) < settings.repetition / 2
        chosen = np.array(unseen, np.int8).T[:, None, draws.below(len(unseen))]
        color, shape = np.where(slots & withheld, chosen, [color, shape])
    present = np.arange(room) < counts[:, None]
    half_width = _between(settings.size, width.T) / 2
    size = shapes.half_extents(shape.T, half_width, _between(settings.distortion, distortion.T))
    worlds = Worlds(
        shape=np.where(present, shape.T, np.int8(ABSENT)),
        color=np.where(present, color.T, np.int8(ABSENT)),
        shade=_between((-settings.shade, settings.shade), shade.T) * present,
        center=np.zeros(size.shape, np.float32),
        size=size * present[..., None],
        rotation=rotation.T * (present & settings.rotation),
    )
    return Worlds(*map(np.ascontiguousarray, worlds.arrays()))


def _keep_all_but_last(worlds: Worlds, given: Worlds) -> Array:
    """Copies the given objects in. Returns where the last ones are."""
    last = np.arange(given.shape.shape[1]) == given.count[:, None] - 1
    for ours, theirs in zip(worlds.arrays(), given.arrays(), strict=True):
        ours[~last] = theirs[~last]
    return last


def _between(limits: tuple[float, float], uniform: Array) -> Array:
    return limits[0] + uniform * (limits[1] - limits[0])


def _place(settings: WorldSettings, worlds: Worlds, unplaced: Array, draws: Draws) -> Array:
    """Fills in the centres, one object after another. Returns which worlds had room for all."""
    layout = _Layout(settings, worlds)
    fits = layout.radius.max(axis=0) <= 0.5
    for slot in range(len(layout.radius)):
        rows = np.flatnonzero(fits & unplaced[:, slot])
        if len(rows):
            fits[rows] = layout.place(slot, rows, draws[rows].child(np.array(slot)))
    worlds.center[..., 0], worlds.center[..., 1] = layout.x.T, layout.y.T
    return fits


class _Layout:
    """Positions and bounding radii as [objects, worlds], which makes comparing them fast."""

    def __init__(self, settings: WorldSettings, worlds: Worlds) -> None:
        self.settings, self.worlds = settings, worlds
        self.radius = np.ascontiguousarray(worlds.radius.T)
        self.x, self.y = np.ascontiguousarray(worlds.center.T)

    @functools.cached_property
    def _outlines(self) -> Outlines:
        return Outlines(self.worlds)

    def place(self, slot: int, rows: Array, draws: Draws) -> Array:
        def attempt(items: Array, numbers: Array) -> tuple[Array, tuple[Array, ...]]:
            x, y = self._position(slot, rows[items], draws[items].child(numbers))
            return self.is_free(slot, rows[items], x, y), (x, y)

        round_size = 1 if slot == 0 else 384 if self.settings.overlap else 768
        found, (x, y) = first_success(len(rows), attempt, _POSITIONS_TRIED, round_size)
        self.x[slot, rows], self.y[slot, rows] = x, y
        return found

    def _position(self, slot: int, rows: Array, draws: Draws) -> tuple[Array, Array]:
        radius = self.radius[slot].take(rows)
        x, y = radius + draws.block(2) * (1 - 2 * radius)
        if not (slot and self.settings.stacking):
            return x, y
        chance, choice, turn, closeness = draws.block(4)
        base = scaled(choice, slot), rows
        distance = (radius + self.radius[base]) * (0.45 + 0.3 * closeness)
        angle, stacked = turn * np.float32(2 * np.pi), chance < self.settings.stacking
        x = np.where(stacked, self.x[base] + distance * np.cos(angle), x)
        y = np.where(stacked, self.y[base] + distance * np.sin(angle), y)
        return x.clip(radius, 1 - radius), y.clip(radius, 1 - radius)

    def is_free(self, slot: int, rows: Array, x: Array, y: Array) -> Array:
        """Whether an object, if put at these points, respects the objects before it."""
        settings = self.settings
        across = self.x[:slot].take(rows, axis=1) - x
        down = self.y[:slot].take(rows, axis=1) - y
        reach = self.radius[:slot].take(rows, axis=1) + self.radius[slot].take(rows) + settings.gap
        clashes = across * across + down * down < reach * reach
        if settings.overlap:
            near = np.flatnonzero(clashes)
            earlier, cases = np.divmod(near, len(rows))
            starts = rows.take(cases) * len(self.x)
            moved, behind = starts + slot, starts + earlier
            gaps = -np.stack([across.take(near), down.take(near)], axis=1).view(np.complex64)[:, 0]
            share, _ = self._outlines.overlap(moved, behind, gaps, _OVERLAP_POINTS)
            total = np.bincount(cases, share, len(rows)).take(cases)
            # Two objects of one colour would merge into a shape that is neither.
            merged = (share > 0) & (self.worlds.color.take(moved) == self.worlds.color.take(behind))
            clashes.put(near, merged | (total > settings.overlap))
        if settings.alignment:
            clashes |= np.abs(np.abs(across) - np.abs(down)) < settings.alignment
        return ~clashes.any(axis=0)


def exchanged(
    settings: WorldSettings, worlds: Worlds, kinds: Array, old: Array, new: Array
) -> tuple[Array, Worlds]:
    """The worlds after the exchange that each one's false caption made, and which are still legal.

    `kinds` indexes FALSE_KINDS. A world of any other kind comes back unchanged.
    """
    field = np.array([EXCHANGES.get(kind, "") for kind in FALSE_KINDS])[kinds, None]
    old, new = old[:, None], new[:, None]

    def swap(values: Array, name: str) -> Array:
        swapped = np.where(values == old, new, np.where(values == new, old, values))
        return np.where(field == name, swapped, values).astype(np.int8)

    shape, present = swap(worlds.shape, "shape"), worlds.present
    resized = shapes.half_extents(shape, worlds.size[..., 0], sum(settings.distortion) / 2)
    relation = np.where(field == "relation", old, relations.BESIDES)
    across, down = relations.is_of(relation, HORIZONTAL), relations.is_of(relation, VERTICAL)
    mirrored = np.stack([across, down], axis=-1) & present[..., None]
    # Each shape is its own mirror image about its upright axis.
    rotation = np.select([across, down], [-worlds.rotation, 0.5 - worlds.rotation], worlds.rotation)
    changed = Worlds(
        shape=shape,
        color=swap(worlds.color, "color"),
        shade=np.where(relations.is_of(relation, SHADE), -worlds.shade, worlds.shade),
        center=np.where(mirrored, 1 - worlds.center, worlds.center),
        size=np.where((shape != worlds.shape)[..., None], resized, worlds.size),
        rotation=rotation % 1 * (present & settings.rotation),
    )
    slots = np.arange(shape.shape[1])
    restacked = relations.is_of(relation, DEPTH) & present
    order = np.where(restacked, worlds.count[:, None] - 1 - slots, slots)
    changed = changed.objects(np.arange(len(worlds))[:, None], order)
    return is_legal(settings, changed), changed


def is_legal(settings: WorldSettings, worlds: Worlds) -> Array:
    """Whether each world's objects lie in the image, and no closer than the settings allow."""
    layout = _Layout(settings, worlds)
    margin = np.minimum(worlds.center, 1 - worlds.center).min(axis=-1)
    legal = (margin >= worlds.radius - 1e-6).all(axis=1)
    for slot in range(1, worlds.shape.shape[1]):
        rows = np.flatnonzero(worlds.present[:, slot])
        legal[rows] &= layout.is_free(slot, rows, layout.x[slot, rows], layout.y[slot, rows])
    return legal
