"""Lesions of any Keras or PyTorch model. Neither framework is imported until a model is given."""

import collections
import contextlib
import dataclasses
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.lesion import weights
from tfdegen.lesion.sites import Site, matching
from tfdegen.lesion.taps import Taps
from tfdegen.lesion.value import Condition, Lesion


class Network:
    """A Keras or PyTorch model, with its layers as sites. A site's width is not yet known."""

    def __init__(self, model: Any) -> None:
        self.model = model
        if "keras" in sys.modules and isinstance(model, sys.modules["keras"].layers.Layer):
            from tfdegen.lesion import keras_hooks

            self._framework: ModuleType = keras_hooks
            self.ports: dict[str, Any]
            self.sites: dict[str, Site]
            self.ports, self.sites = keras_hooks.find(model)
        elif "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
            from tfdegen.lesion import torch_hooks, torch_sites

            self._framework = torch_hooks
            self.ports, self.sites = torch_sites.find(model)
        else:
            raise UserError(f"give a Keras or PyTorch model, not a {type(model).__name__}")

    def declared_sites(self) -> dict[str, Site]:
        """With the widths that the layers state."""
        return {
            name: dataclasses.replace(site, units=self.ports[name].declared_units or site.units)
            for name, site in self.sites.items()
        }

    def hooked(
        self, taps: Taps, changes: Sequence[weights.Change] = ()
    ) -> contextlib.AbstractContextManager[Any]:
        """Gives the framework's tracker of calls."""
        return self._framework.hooked(self.model, self.ports, taps, changes)

    @contextlib.contextmanager
    def measuring(self) -> Iterator[tuple[dict[str, int], Any]]:
        """Gives the widths of the sites that values have passed so far, and the tracker."""
        taps = Taps()
        taps.recordings = {name: collections.deque(maxlen=0) for name in self.sites}
        with self.hooked(taps) as tracker:
            yield taps.widths, tracker

    @contextlib.contextmanager
    def lesioned(self, condition: Condition, record: Sequence[str] = ()) -> Iterator[Taps]:
        lesions = [dataclasses.replace(each, site=self._named(each.site)) for each in condition]
        watched = [name for each in record for name in matching(self._named(each), self.sites)]
        taps = Taps.of_lesions(lesions, self.sites, watched)
        with self.hooked(taps, weights.changed(lesions, self.sites)) as tracker:
            yield taps
        if tracker.was_called and (idle := [n for n in taps.names if n not in taps.widths]):
            warnings.warn(f"no values passed '{idle[0]}', so nothing was done there", stacklevel=5)

    def _named(self, pattern: str) -> str:
        rename = getattr(self._framework, "site_named", None)
        return rename(pattern, self.model, self.ports) if rename else pattern


@contextlib.contextmanager
def lesioned(
    model: Any, *lesions: Lesion | Condition, record: str | Sequence[str] = ()
) -> Iterator[Mapping[str, Sequence[np.ndarray]]]:
    """A context in which a Keras or PyTorch model is damaged, also under `predict` and `generate`.

    An example's draws come from its own unpadded input, so they do not depend on its batch. The
    model is restored exactly afterwards, even after an exception.

    Args:
        model: a built Keras model or layer, or a `torch.nn.Module`.
        *lesions: they act together. Each `site` is a layer's name, its path or a glob, and the
            units lie on the last axis of its output. `NAME:heads` has an attention layer's heads as
            units, and `NAME:channels` a PyTorch convolution's channels.
        record: sites whose values to keep.

    Yields:
        For each recorded site, a list that gains the values of each call, after any damage.

    >>> import keras
    >>> hidden = keras.layers.Dense(2, kernel_initializer="ones", name="hidden")
    >>> model = keras.Sequential([keras.Input([3]), hidden])
    >>> with lesioned(model, Lesion("removal", site="hidden", units=(1,))):
    ...     model.predict(np.ones((1, 3)), verbose=0).tolist()
    [[3.0, 0.0]]
    """
    condition = Condition.of(each for given in lesions for each in Condition.of(given))
    watched = [record] if isinstance(record, str) else record
    with Network(model).lesioned(condition, watched) as taps:
        yield taps.recordings
