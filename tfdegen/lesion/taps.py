"""Damages and records what passes the layers of any network. Each framework only finds them."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from typing import Any, NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.lesion import hooks
from tfdegen.lesion.arrays import Array, operations
from tfdegen.lesion.hooks import Hook
from tfdegen.lesion.kinds import LASTING, Kind
from tfdegen.lesion.passes import Pass
from tfdegen.lesion.sites import Site
from tfdegen.lesion.value import Lesion

# A layer's width is known only once values pass it.
UNKNOWN_UNITS = sys.maxsize
HEADS, CHANNELS = ":heads", ":channels"
_STEPS_IN_A_CALL = 2**32


class Layout(NamedTuple):
    """`examples` [N], and `steps` [N, S] for the S rows of values that each has.

    If only some examples are still `running`, the values and steps are of those, in that order.
    """

    examples: Array
    steps: Array
    running: Array | None = None


class Taps:
    """What is done at each site.

    Attributes:
        choice: the hooks that act on the choice of a word.
        recordings: for each watched site, the array that left it in each call, after any damage.
        widths: the number of units at each site that values have passed.
    """

    def __init__(self, watched: Iterable[str] = ()) -> None:
        self.choice: list[Hook] = []
        self.recordings: dict[str, MutableSequence[np.ndarray]] = {name: [] for name in watched}
        self.widths: dict[str, int] = {}
        # Each gives its hook for a number of units.
        self._makers: dict[str, list[Callable[[int], Hook]]] = {}

    @classmethod
    def of_hooks(cls, attached: Iterable[Hook]) -> Taps:
        taps = cls()
        for hook in attached:
            taps._add(hook.kind, hook.site, functools.partial(lambda hook, _: hook, hook))
        return taps

    @classmethod
    def of_lesions(
        cls, lesions: Iterable[Lesion], sites: Mapping[str, Site], watched: Iterable[str]
    ) -> Taps:
        """For sites whose widths are not yet known."""
        taps = cls(watched)
        for lesion, _ in hooks.placed(lesions, sites):
            # A kind that needs a ranking is refused now, and not inside the network.
            hooks.damaged_units(lesion, Site(1))
            make = functools.cache(functools.partial(_attached, lesion))
            taps._add(lesion.definition, lesion.site, make)
        return taps

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._makers, *self.recordings]))

    def damages(self, name: str) -> bool:
        return name in self._makers

    def apply(
        self,
        name: str,
        values: Array,
        now: Pass,
        locate: Callable[[], Layout],
        heads: int | None = None,
    ) -> Array:
        """Damaged values of the same shape and type.

        Args:
            name: the site.
            values: [..., units]; or with `heads`, each head's values side by side.
            now: the call of the network that they belong to.
            locate: says whose each row is. One patient's lasting damage does not ask.
            heads: their number, if they are the units.
        """
        ops, width = operations(values), int(values.shape[-1])
        matrix = ops.reshape(ops.cast(values, ops.float32), (-1, width))
        attached = [make(heads or width) for make in self._makers[name]]
        if all(hook.schedule in LASTING and not np.ndim(hook.key) for hook in attached):
            examples = ops.cast([0], ops.int64)
            rows = steps = ops.cast(ops.arange(ops.length(matrix)), ops.int64) * 0
        else:
            examples, steps, running = locate()
            owners = ops.arange(ops.length(examples)) if running is None else running
            owners = ops.cast(owners, ops.int64)
            rows = ops.reshape(owners[:, None] + steps * 0, (-1,))
            steps = ops.reshape(steps, (-1,)) + now.calls[name] * _STEPS_IN_A_CALL
        now.calls[name] += 1
        at_site = hooks.Hooks(attached, examples)
        if not heads:
            damaged = at_site(name, matrix, rows, steps)
        else:
            # A row for each place within a head, all with one row's draws.
            size = width // heads
            across = ops.transpose(ops.reshape(matrix, (-1, heads, size)), (0, 2, 1))
            source = ops.arange(ops.length(matrix) * size) // size
            rows, steps = ops.take(rows, source), ops.take(steps, source)
            across = at_site(name, ops.reshape(across, (-1, heads)), rows, steps)
            damaged = ops.transpose(ops.reshape(across, (-1, size, heads)), (0, 2, 1))
        return ops.cast(ops.reshape(damaged, ops.shape(values)), values.dtype)

    def _add(self, kind: Kind, site: str, make: Callable[[int], Hook]) -> None:
        if kind.target == "choice":
            self.choice.append(make(0))
        elif kind.target == "values":
            self._makers.setdefault(site, []).append(make)


def _attached(lesion: Lesion, units: int) -> Hook:
    return hooks.attach([lesion], {lesion.site: Site(units)})[0]


def unattributable(name: str, shape: Iterable[int]) -> UserError:
    return UserError(
        f"the values at '{name}', of shape {list(shape)}, cannot be told apart by example; "
        "choose another site, or the schedule `patient`"
    )


@contextlib.contextmanager
def shadowed(owner: object, name: str, value: Any) -> Iterator[None]:
    """Sets an attribute for a while, unseen by the framework's tracking of attributes."""
    attributes = vars(owner)
    earlier = {name: attributes[name]} if name in attributes else {}
    attributes[name] = value
    try:
        yield
    finally:
        attributes.pop(name, None)
        attributes.update(earlier)
