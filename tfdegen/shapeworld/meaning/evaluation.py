"""The truth of many trees at once."""

import collections
from collections.abc import Sequence

import numpy as np

from tfdegen.shapeworld.meaning.scene import Scene
from tfdegen.shapeworld.meaning.tree import Caption, Leaf, Structure, build, flatten
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.worlds import Worlds

_TRIPLES_AT_ONCE = 2**23  # "closer to … than" compares objects in threes; this bounds its memory


def evaluate(captions: Caption | Sequence[Caption], worlds: Worlds) -> Array:
    """The truth of trees.

    Args:
        captions: one tree for all the worlds, or one for each.
        worlds: N scenes.

    Returns:
        int8 [N]: 1 where true, -1 where false, 0 where undefined.
    """
    if not isinstance(captions, Caption):
        return evaluate_flat(list(map(flatten, captions)), worlds)
    scene = Scene(worlds)
    parts = np.split(np.arange(len(worlds)), range(_step(scene), len(worlds), _step(scene)))
    return np.concatenate([captions.truth(scene[rows]) for rows in parts])


def evaluate_flat(captions: Sequence[tuple[Structure, Sequence[Leaf]]], worlds: Worlds) -> Array:
    """The same for one tree in each world, as `flatten` gives it."""
    check_lengths(captions, worlds)
    scene, groups = Scene(worlds), collections.defaultdict(list)
    step = _step(scene)
    for row, (structure, leaves) in enumerate(captions):
        groups[structure, row // step].append([row, *leaves])
    truth = np.zeros(len(worlds), np.int8)
    for (structure, _), table in groups.items():
        rows, *columns = np.array(table).T
        truth[rows] = build(structure, columns).truth(scene[rows])
    return truth


def _step(scene: Scene) -> int:
    return max(_TRIPLES_AT_ONCE // scene.slots**3, 1)


def check_lengths(captions: Sequence[object], worlds: Worlds) -> None:
    if len(captions) != len(worlds):
        raise ValueError(f"{len(captions)} captions for {len(worlds)} worlds; give one for each")
