"""How two objects compare: the meanings that relations and selectors share."""

from collections.abc import Callable

import numpy as np

from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, UNDEFINED, Mask, Scene, crisp, graded
from tfdegen.shapeworld.meaning.tree import Leaf
from tfdegen.shapeworld.world.draws import Array

# (scene, sign) to truth values [subject, reference, case]. A sign of -1 gives the opposite.
Comparison = Callable[[Scene, Array], Array]


def _differences(values: Array) -> Array:
    return values[:, None] - values[None]


def along(measure: str) -> Comparison:
    return lambda scene, sign: scene.beyond(_differences(scene.measure(measure) * sign), measure)


def direction(axis: str, other: str) -> Comparison:
    """A direction holds only where the gap along it is greater than the gap across it."""

    def compare(scene: Scene, sign: Array) -> Array:
        gap, across = _differences(scene.measure(axis) * sign), _differences(scene.measure(other))
        across = np.add(np.abs(across, out=across), scene.margin("diagonal"), out=across)
        return graded((gap > scene.margin(axis)) & (gap > across), gap < -scene.margin(axis))

    return compare


def degree(measure: str, attribute: str) -> Comparison:
    """Size holds within one shape, and shade within one colour: is dark yellow darker than blue?"""

    def compare(scene: Scene, sign: Array) -> Array:
        pairs = along(measure)(scene, sign)
        comparable = alike(getattr(scene, attribute))
        return pairs * (comparable if scene.clear else comparable | (pairs < 0))

    return compare


def alike(values: Array) -> Array:
    return values[:, None] == values[None]


def sharing(attribute: str) -> Comparison:
    """Whether two objects have one colour, or one shape, whatever the sign."""
    return lambda scene, sign: crisp(alike(getattr(scene, attribute)))


def sameness(attribute: str) -> Comparison:
    return lambda scene, sign: sharing(attribute)(scene, sign) * -sign


def depth(scene: Scene, sign: Array) -> Array:
    overlap = scene.overlap()
    ordered = _differences(np.arange(scene.slots, dtype=np.int16)[:, None] * sign) > 0
    apart = overlap <= scene.margin("touch")
    stacked = overlap > scene.margin("overlap")
    if not scene.clear:
        return graded(stacked & ordered, apart | ~ordered)
    # No one can see which of two objects of one colour is in front.
    stacked &= ~alike(scene.color)
    return graded(stacked & ordered, apart | (stacked & ~ordered))


def distinct(scene: Scene, sign: Array) -> Array:
    return np.full((scene.slots, scene.slots, len(scene)), TRUE)


def from_anchor(
    scene: Scene,
    anchor: Array,
    farther: Leaf,
    rivals: Array,
    holds: Callable[[Array, Array, Array], Array],
) -> Array:
    """For each object, whether its distance from some anchor compares with its rivals' as asked.

    `holds(lead, rivals, cases)` sees a column for each possible anchor of each case, where `lead`
    is by how much each object is nearer (or farther) than each other one.
    """
    # A clear caption without a certain anchor is undefined, whatever the distances.
    anchors, cases = np.nonzero(
        (anchor > FALSE) & ((anchor == TRUE).any(axis=0) | (not scene.clear))
    )
    columns = np.arange(len(cases))
    x, y = scene.measure("x").take(cases, axis=1), scene.measure("y").take(cases, axis=1)
    distance = np.sqrt(np.square(x - x[anchors, columns]) + np.square(y - y[anchors, columns]))
    distance *= np.broadcast_to(farther, len(scene))[cases] * 2 - 1
    rivals = rivals.take(cases, axis=1)
    rivals[anchors, columns] = FALSE
    values = np.minimum(holds(_differences(distance), rivals, cases), anchor[anchors, cases])
    values[anchors, columns] = FALSE
    result = np.full(anchor.size, FALSE)
    addresses = np.arange(scene.slots)[:, None] * len(scene) + cases
    np.maximum.at(result, addresses.ravel(), values.ravel())
    return result.reshape(anchor.shape)


def presupposing(scene: Scene, met: Mask, truth: Array) -> Array:
    """A sentence that takes something false for granted has no clear truth value."""
    return np.where(met, truth, UNDEFINED) if scene.clear else truth
