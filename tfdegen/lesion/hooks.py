"""Lesions of the values that pass a site. Training dropout is one more lesion of this form."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from tfdegen.errors import UserError
from tfdegen.lesion import sites as site_names
from tfdegen.lesion.arrays import Array, operations
from tfdegen.lesion.draws import key_of, mix
from tfdegen.lesion.kinds import LASTING, Kind, Schedule
from tfdegen.lesion.sites import Site
from tfdegen.lesion.value import Lesion

# Gets a site's name, its values after any damage, and each row's example and step.
Watcher = Callable[[str, Array, Array, Array], None]


@dataclasses.dataclass(frozen=True)
class Hook:
    """A lesion at one site of one model. The last three fields may be tensors.

    Attributes:
        strength, key: each a scalar, or [N] with a value for each example.
        mask: true for the units that are damaged; None for all. It is [units] or [N, units].
    """

    kind: Kind
    site: str
    schedule: Schedule | None
    strength: Array
    key: Array
    mask: Array | None = None


def placed(lesions: Iterable[Lesion], sites: Mapping[str, Site]) -> Iterator[tuple[Lesion, Site]]:
    """Each lesion that acts, once for each site that it names. One that cannot act is an error."""
    earlier: collections.Counter[tuple[str, str]] = collections.Counter()
    for lesion in (each for each in lesions if not each.is_intact):
        target = lesion.definition.target
        names = [lesion.site] if target == "choice" else site_names.matching(lesion.site, sites)
        if target == "weights" and not (names := [name for name in names if sites[name].weights]):
            raise UserError(f"{lesion.kind} needs weights, and there are none at '{lesion.site}'")
        for name in names:
            site = sites.get(name, Site(0))
            if lesion.units and max(lesion.units) >= site.units:
                last = site.units - 1
                raise UserError(f"'{name}' has units 0 to {last}, not {max(lesion.units)}")
            # Two lesions of one site would otherwise draw the same numbers.
            repeats = earlier[name, target]
            earlier[name, target] += 1
            seed = key_of(lesion.seed, repeats) if repeats else lesion.seed
            yield dataclasses.replace(lesion, site=name, seed=seed), site


def damaged_units(lesion: Lesion, site: Site) -> np.ndarray | None:
    """None if the lesion's kind does not single units out."""
    order = lesion.definition.order
    if not order or lesion.units:
        return np.array(lesion.units) if order else None
    return order(site, site_names.own_key(lesion.site, lesion.key))[
        : round(lesion.strength * site.units)
    ]


def attach(lesions: Iterable[Lesion], sites: Mapping[str, Site]) -> list[Hook]:
    """The hooks of those lesions that do not act on weights."""
    hooks = []
    for lesion, site in placed(lesions, sites):
        if lesion.definition.target != "weights":
            units = damaged_units(lesion, site)
            mask = None if units is None else np.isin(np.arange(site.units), units)
            place = lesion.definition, lesion.site, lesion.schedule
            hooks.append(Hook(*place, float(lesion.strength), lesion.key, mask))
    return hooks


def stacked(attached: Sequence[Sequence[Hook]], owners: np.ndarray) -> list[Hook]:
    """Hooks with values for each example, so that one batch holds several conditions.

    Args:
        attached: each condition's hooks. They differ only in key, mask and any tensor strength.
        owners: [N], the condition of each example.
    """

    def of(alike: Sequence[Hook]) -> Hook:
        fields = {"key": np.array([hook.key for hook in alike], np.int64)}
        if alike[0].kind.tensor_strength:
            fields["strength"] = np.array([hook.strength for hook in alike], np.float32)
        if alike[0].mask is not None:
            fields["mask"] = np.array([hook.mask for hook in alike])
        return dataclasses.replace(alike[0], **{n: each[owners] for n, each in fields.items()})

    return [of(alike) for alike in zip(*attached, strict=True)]


def shared_form(lesions: Iterable[Lesion]) -> tuple[object, ...] | None:
    """Equal for conditions whose hooks can be `stacked`. None if they change weights."""
    active = [(each, each.definition) for each in lesions if not each.is_intact]
    if any(kind.target == "weights" for _, kind in active):
        return None
    return tuple(
        (each.kind, each.site, each.schedule, kind.tensor_strength or [each.strength])
        for each, kind in active
    )


class Hooks:
    """What a network calls at each of its sites.

    Args:
        hooks: they act in this order.
        examples: [N] int64, an identity for each example, in the network's framework.
        watcher: sees what leaves every site.
    """

    def __init__(
        self, hooks: Sequence[Hook], examples: Array, watcher: Watcher | None = None
    ) -> None:
        self._ops, self._watcher = operations(examples), watcher
        # Hashed once, outside any loop over steps.
        self._keyed = [(hook, _example_keys(hook, examples)) for hook in hooks]

    def __call__(
        self, site: str, values: Array, rows: Array | None = None, step: Array = 0
    ) -> Array:
        """`values` is [M, units]. `rows` and `step` say which example and word each row is."""
        rows = self._ops.arange(self._ops.length(values)) if rows is None else rows
        for hook, keys in self._keyed:
            if hook.site == site and hook.kind.target == "values":
                values = self._apply(hook, keys, values, rows, step)
        if self._watcher:
            self._watcher(site, values, rows, step)
        return values

    def touches(self, site: str) -> bool:
        return bool(self._watcher) or any(hook.site == site for hook, _ in self._keyed)

    def before_choice(self, logits: Array, rows: Array, step: Array) -> Array:
        """The scores of which the largest is chosen. At a temperature, that is a sample."""
        for hook, keys in self._keyed:
            if hook.kind.target == "choice":
                logits = self._apply(hook, keys, logits, rows, step)
        return logits

    def _apply(self, hook: Hook, keys: Array, values: Array, rows: Array, step: Array) -> Array:
        ops, strength = self._ops, hook.strength
        if len(getattr(strength, "shape", ())):
            strength = ops.take(ops.cast(strength, ops.float32), rows)[:, None]
        row_keys = mix(ops.take(keys, rows), step if hook.schedule == "step" else 0)
        damaged = hook.kind.apply(values, strength, row_keys)
        if hook.mask is None:
            return damaged
        mask = ops.cast(hook.mask, ops.bool)
        return ops.where(ops.take(mask, rows) if len(mask.shape) > 1 else mask, damaged, values)


def _example_keys(hook: Hook, examples: Array) -> Array:
    is_choice = hook.kind.target == "choice"
    number = site_names.CHOICE_NUMBER if is_choice else site_names.number(hook.site)
    return mix(hook.key, number, examples * int(hook.schedule not in LASTING))
