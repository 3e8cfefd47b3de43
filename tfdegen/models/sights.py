"""What a run's vision network has made of pictures, kept for the next condition."""

import weakref
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tfdegen.data.splits import chunks
from tfdegen.images.decoding import fingerprint
from tfdegen.streams import in_streams
from tfdegen.tasks.task import Sight, form_of

_KEPT_BYTES = 2**29
# So few that their grids stay in the processor's cache.
_AT_ONCE = 50


class Sights:
    """Each picture is seen once, until the weights change by training or by a lesion."""

    def __init__(self, sight: Sight) -> None:
        self._sight, self._weights = sight, list[bytes]()
        self._kept: dict[int, np.ndarray] = {}
        self._fingerprints: dict[int, np.ndarray] = {}
        self._graph: tf.types.experimental.PolymorphicFunction | None = None

    def fingerprints(self, images: np.ndarray) -> np.ndarray:
        """Those of an array that cannot change are computed once."""
        if (found := self._fingerprints.get(id(images))) is None:
            found = fingerprint(images).numpy()
            if images.flags.owndata and not images.flags.writeable:
                self._fingerprints[id(images)] = found
                weakref.finalize(images, self._fingerprints.pop, id(images))
        return found

    def of(self, images: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
        weights = [weight.value.numpy().tobytes() for weight in self._sight.layer.weights]
        if weights != self._weights:
            self._weights, self._kept = weights, {}
        keys = fingerprints.tolist()
        new = {key: row for row, key in enumerate(keys) if key not in self._kept}
        parts = self._see(images, np.array([*new.values()]))
        found = dict(zip(new, (each for part in parts for each in part), strict=True))
        seen = np.array([found[key] if key in found else self._kept[key] for key in keys])
        if len(self._kept) * seen[0].nbytes < _KEPT_BYTES:
            self._kept |= found
        return seen

    def _see(self, images: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
        if self._graph is None:
            form = form_of({"images": images})["images"]
            self._graph = tf.function(self._sight.see, [form], autograph=False)
        graph = self._graph
        return in_streams(lambda some: graph(images[some]).numpy(), chunks(rows, _AT_ONCE))
