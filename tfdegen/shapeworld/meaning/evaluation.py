"""The truth of many trees at once."""

import collections
from collections.abc import Sequence

import numpy as np

from tfdegen.shapeworld.meaning.scene import Scene
from tfdegen.shapeworld.meaning.tree import Caption, build, flatten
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
    scene = Scene(worlds)
    step = max(_TRIPLES_AT_ONCE // scene.slots**3, 1)
    if isinstance(captions, Caption):
        parts = np.split(np.arange(len(worlds)), range(step, len(worlds), step))
        return np.concatenate([captions.truth(scene[rows]) for rows in parts])
    check_lengths(captions, worlds)
    groups = collections.defaultdict(list)
    for row, caption in enumerate(captions):
        structure, leaves = flatten(caption)
        groups[structure, row // step].append([row, *leaves])
    truth = np.zeros(len(worlds), np.int8)
    for (structure, _), table in groups.items():
        rows, *columns = np.array(table).T
        truth[rows] = build(structure, columns).truth(scene[rows])
    return truth


def check_lengths(captions: Sequence[object], worlds: Worlds) -> None:
    if len(captions) != len(worlds):
        raise ValueError(f"{len(captions)} captions for {len(worlds)} worlds; give one for each")
