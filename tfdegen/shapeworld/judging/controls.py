"""Models for the probe whose answers are known. They read a scene's record, and not its pixels."""

import dataclasses

import numpy as np

from tfdegen.shapeworld.generation.suites import Pairs
from tfdegen.shapeworld.meaning.evaluation import evaluate
from tfdegen.shapeworld.meaning.tree import ANY, Caption, build, flatten, leaf_fields
from tfdegen.shapeworld.world.draws import Array


def oracle(pairs: Pairs) -> Array:
    """1 where the caption is true, and 0 where it is false."""
    return (evaluate(pairs.trees, pairs.worlds) + 1) / 2


def color_blind(pairs: Pairs) -> Array:
    """The oracle, to which all objects have one colour, and every colour word fits it."""

    def colorless(tree: Caption) -> Caption:
        structure, leaves = flatten(tree)
        fields = zip(leaf_fields(structure), leaves, strict=True)
        return build(structure, [ANY if name == "color" else leaf for (name, _), leaf in fields])

    worlds = dataclasses.replace(pairs.worlds, color=np.minimum(pairs.worlds.color, 0))
    trees = list(map(colorless, pairs.trees))
    return oracle(dataclasses.replace(pairs, worlds=worlds, trees=trees))


def caption_only(pairs: Pairs) -> Array:
    """The best that words alone can do: each caption's own share of true labels in the suite."""
    kinds = np.unique(pairs.captions, return_inverse=True)[1]
    return (np.bincount(kinds, pairs.labels) / np.bincount(kinds))[kinds]


CONTROLS = {control.__name__: control for control in (oracle, color_blind, caption_only)}
