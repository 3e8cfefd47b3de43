"""The kinds of lesion. The bundled ones are registered just as a user's are."""

import dataclasses
import re
import typing
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from tfdegen.errors import UserError
from tfdegen.lesion.arrays import Array
from tfdegen.lesion.draws import Draws, mix
from tfdegen.lesion.sites import Site

Schedule = Literal["step", "utterance", "patient", "progressive"]
SCHEDULES: tuple[Schedule, ...] = typing.get_args(Schedule)
LASTING: tuple[Schedule, ...] = ("patient", "progressive")
Function = Callable[[Array, Array, Draws], Array]


@dataclasses.dataclass(frozen=True)
class Kind:
    """One way of doing damage.

    Attributes:
        name: what `kind` is set to.
        function: from values [N, units], a strength and `Draws` to the damaged values.
        schedules: those that it can follow, the default first.
        strongest: the largest strength.
        site: its default site.
        target: whether it acts on a site's `values`, on its `weights`, or on the scores from which
            a word is chosen (`choice`).
        random: whether two patients with this lesion differ.
        order: for a kind whose strength is a share of the units: from a site and a patient's key,
            the units in the order in which they are damaged.
        cuts: whether weights that it zeroes stay zero while a network recovers.
        tensor_strength: whether the function takes its strength as a tensor, so that one compiled
            graph serves every strength. Otherwise it gets a float.
    """

    name: str
    function: Function
    schedules: Sequence[Schedule] = SCHEDULES
    strongest: float = 100.0
    site: str = "state"
    target: Literal["values", "weights", "choice"] = "values"
    random: bool = True
    order: Callable[[Site, int], np.ndarray] | None = None
    cuts: bool = False
    tensor_strength: bool = False

    def apply(self, values: Array, strength: Array, keys: Array) -> Array:
        """`values` is float32 [N, units], and `keys` has an integer for each row."""
        draws = Draws(keys, values.shape[1])
        if self.tensor_strength:
            strength = draws.ops.cast(strength, draws.ops.float32)
        try:
            damaged = draws.ops.cast(self.function(values, strength, draws), values.dtype)
        except (TypeError, NotImplementedError, AttributeError) as error:
            raise UserError(
                f"the lesion kind '{self.name}' fails on tensors ({error}); write it with "
                "arithmetic, `draws.chance(p)` and `draws.ops.where`"
            ) from error
        if tuple(damaged.shape[1:]) != tuple(values.shape[1:]):
            raise UserError(f"the lesion kind '{self.name}' must return values of the same shape")
        return damaged


KINDS: dict[str, Kind] = {}


def register(name: str, function: Function, **traits: Any) -> Kind:
    """Adds a kind of lesion, for every model and command.

    Args:
        name: letters, digits, `_` and `-`.
        function: `function(values, strength, draws)` returns the damaged values. With only
            arithmetic and `draws`, it serves Keras and PyTorch alike. Strength 0 is never given.
        **traits: any other attributes of `Kind`.

    Returns:
        The kind.

    >>> def flip(values, strength, draws):
    ...     return values * (1 - 2 * draws.chance(strength))
    >>> register("flip", flip, strongest=1).apply(np.ones((1, 3)), 1.0, mix([0]))
    array([[-1., -1., -1.]])
    >>> del KINDS["flip"]
    """
    if not re.fullmatch(r"[\w-]+", name):
        raise UserError(f"a lesion kind cannot be named '{name}'; use letters, digits, _ and -")
    # A notebook's cell may be run again, but another file's kind must not change its meaning.
    if name in KINDS and KINDS[name].function.__module__ != function.__module__:
        raise UserError(f"there is already a lesion kind '{name}'; give yours another name")
    if traits.get("target") == "weights":
        traits.setdefault("schedules", LASTING)
    KINDS[name] = Kind(name, function, **traits)
    return KINDS[name]


def _zeroed(values: Array, strength: Array, draws: Draws) -> Array:
    return values * draws.spared(strength)


def _zeroed_and_rescaled(values: Array, strength: Array, draws: Draws) -> Array:
    return _zeroed(values, strength, draws) * (1 / draws.ops.clip(1 - strength, 1e-30, 1))


def _noisy(values: Array, strength: Array, draws: Draws) -> Array:
    return values + strength * draws.ops.root_mean_square(values) * draws.normal()


def _noisy_matrix(values: Array, strength: Array, draws: Draws) -> Array:
    return values + strength * draws.ops.root_mean_square(values, None) * draws.normal()


def _attenuated(values: Array, strength: Array, draws: Draws) -> Array:
    return values * (1 - strength)


def _silenced(values: Array, strength: Array, draws: Draws) -> Array:
    return values * 0


def _sampled(values: Array, strength: Array, draws: Draws) -> Array:
    """The Gumbel-max trick: the largest of these is a sample from the softmax."""
    return values + strength * draws.gumbel()


def _by_importance(site: Site, key: int) -> np.ndarray:
    if not site.ranking:
        raise UserError("this model cannot rank its units; name them, or use random_removal")
    return site.ranking()


def _at_random(site: Site, key: int) -> np.ndarray:
    return np.argsort(mix(key, np.arange(site.units)))


_SHARE: dict[str, Any] = {"strongest": 1, "tensor_strength": True}
_FIXED: dict[str, Any] = {**_SHARE, "schedules": ("progressive",), "random": False}
DROPOUT = register("dropout", _zeroed_and_rescaled, **_SHARE)
register("dropout_unscaled", _zeroed, **_SHARE)
register("noise", _noisy, tensor_strength=True)
register("attenuation", _attenuated, **_FIXED)
register("removal", _silenced, order=_by_importance, **_FIXED)
register("random_removal", _silenced, order=_at_random, schedules=LASTING, **_SHARE)
register("pruning", _zeroed, target="weights", cuts=True, **_SHARE)
register("weight_noise", _noisy_matrix, target="weights")
TEMPERATURE = register(
    "temperature",
    _sampled,
    target="choice",
    site="output",
    schedules=("step",),
    tensor_strength=True,
)
