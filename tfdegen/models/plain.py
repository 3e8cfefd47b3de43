"""A user's own Keras or PyTorch network, or their function."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from tfdegen import plugins
from tfdegen.data.splits import Batch, Data, chunks
from tfdegen.errors import UserError
from tfdegen.lesion import Condition, Lesions, Site
from tfdegen.lesion.networks import Network
from tfdegen.models.foreign import ForeignModel, Setup
from tfdegen.models.model import Outputs, joined

_AT_ONCE = 64
_NO_ABILITY = "neither scores images with sentences, nor gives a string for an image"


class PlainNetwork(ForeignModel):
    """It agrees if it takes images and sentences, and describes if it turns images into strings.

    Images are [N, H, W, 3], from 0 to 255. Any other network has its sites, and no ability.
    """

    def __init__(
        self,
        name: str,
        network: Any,
        setup: Setup,
        checksum: Callable[[], str],
        reason: str = _NO_ABILITY,
    ) -> None:
        super().__init__(name, setup)
        self.network, self._checksum, self._reason = network, checksum, reason
        self._tapped = Network(network) if is_network(network) else None
        self._inputs = getattr(network, "inputs", None) or []
        kinds = sorted(each.dtype == "string" or len(each.shape) for each in self._inputs)
        self.abilities = {}
        if kinds == [4] and [each.dtype for each in network.outputs] == ["string"]:
            self.abilities = {"describe": False}
        elif kinds == [True, 4] or required_arguments(getattr(network, "forward", network)) == 2:
            self.abilities = {"agree": False}

    @property
    def data(self) -> Data:
        if not self.abilities:
            raise UserError(
                f"{self.name} {self._reason}, so it can only be lesioned from Python; see "
                "docs/models.md"
            )
        return super().data

    def sites(self) -> dict[str, Site]:
        return self._tapped.declared_sites() if self._tapped else {}

    def identity(self) -> dict[str, Any]:
        return {"weights": self._checksum()}

    def predict(
        self, ability: str, stimuli: Iterable[Batch], lesions: Lesions = None, beam_size: int = 1
    ) -> Outputs:
        pieces = (
            {name: values[rows] for name, values in batch.items()}
            for batch in stimuli
            for rows in chunks(np.arange(len(batch["images"])), _AT_ONCE)
        )
        if not self._tapped:
            return joined([self._answer(piece) for piece in pieces])
        with self._tapped.lesioned(Condition.of(lesions)):
            return joined([self._answer(piece) for piece in pieces])

    def _answer(self, batch: Batch) -> Outputs:
        count, returned = len(batch["images"]), np.ravel(self._call(batch))
        if len(returned) != count:
            raise UserError(f"{self.name} gave {len(returned)} answers for {count} images")
        if "describe" in self.abilities:
            said = [text.decode() if isinstance(text, bytes) else str(text) for text in returned]
            return {"caption": np.array(said, object), "over_length": np.zeros(count, bool)}
        scores = returned.astype(float)
        if len(wrong := scores[~((scores >= 0) & (scores <= 1))]):
            raise UserError(f"{self.name} gave {wrong[0]:g}; return probabilities, from 0 to 1")
        return {"agreement": scores}

    def _call(self, batch: Batch) -> Any:
        sentences = list(batch.get("sentences", ()))
        if self._inputs:
            import keras
            import tensorflow as tf

            given = [
                tf.reshape(tf.constant(sentences), [-1, *each.shape[1:]])
                if each.dtype == "string"
                else tf.cast(_stacked(batch["images"], each.shape[1:3]), each.dtype)
                for each in self._inputs
            ]
            return self.network(keras.tree.pack_sequence_as(self.network.input, given))
        images = _stacked(batch["images"], (None, None))
        if not hasattr(self.network, "forward"):
            return self.network(images, sentences)
        import torch

        with torch.no_grad():
            return self.network.eval()(torch.as_tensor(images), sentences).float().cpu()


def is_network(candidate: Any) -> bool:
    packages = {kind.__module__.partition(".")[0] for kind in type(candidate).__mro__}
    return bool(packages & {"keras", "torch"})


def required_arguments(function: Any) -> int:
    named = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = plugins.parameters(function).values()
    return sum(each.kind in named and each.default is each.empty for each in parameters)


def checksum_of(network: Any) -> str:
    """Of the weights of a network in memory."""
    if hasattr(network, "state_dict"):
        arrays = (each.float().cpu().numpy() for each in network.state_dict().values())
    else:
        arrays = (np.asarray(each) for each in network.get_weights())
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())
    return digest.hexdigest()


def _stacked(images: np.ndarray, shape: tuple[int | None, ...]) -> np.ndarray:
    """At the size that the network declares. Photographs of many sizes otherwise get 224 × 224."""
    own = (224, 224) if images.dtype == object else images.shape[1:3]
    height, width = (wanted or side for wanted, side in zip(shape, own, strict=True))
    return np.stack([np.array(Image.fromarray(each).resize((width, height))) for each in images])
