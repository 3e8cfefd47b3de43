"""A loaded export."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images import loading
from tfdegen.server.protocol import Arrays
from tfdegen.store import exports


class ServedModel:
    """The newest version in a folder of exports."""

    def __init__(self, export_dir: Path) -> None:
        self.folder = exports.newest(export_dir)
        self.version = self.folder.name if self.folder.name.isdecimal() else "1"
        self.note = exports.read_note(self.folder)
        try:
            self._loaded = tf.saved_model.load(str(self.folder))
        except OSError, ValueError, tf.errors.OpError:
            raise UserError(f"{self.folder} is damaged; run `tfdegen export` again") from None
        self._functions = self._loaded.signatures
        self.signatures = {
            name: function.structured_input_signature[1]
            for name, function in self._functions.items()
        }

    def prepare(self, inputs: Arrays) -> Arrays:
        """Reads images as `tfdegen caption` does, with its limits, before they join a batch."""
        if "image" not in inputs:
            return inputs
        size = self.note.get("image_size")
        loaded = loading.load(list(inputs["image"]), size or 1)
        for row, reason in loaded.failures.items():
            raise UserError(f'image {row} is {reason}; send a whole image file as {{"b64": ...}}')
        if not size:
            return inputs
        # The export decodes these to the very same pixels.
        lossless = [tf.io.encode_png(pixels, compression=0).numpy() for pixels in loaded.pixels]
        return inputs | {"image": np.array(lossless, object)}

    def predict(self, signature: str, inputs: Arrays) -> Arrays:
        specs = self.signatures[signature]
        tensors = {name: tf.constant(array, specs[name].dtype) for name, array in inputs.items()}
        try:
            outputs = self._functions[signature](**tensors)
        except tf.errors.InvalidArgumentError as error:
            stated = re.search(r"assertion failed: \[(.*?)\]", error.message)
            raise UserError(stated[1] if stated else "the model cannot read these inputs") from None
        return {name: tensor.numpy() for name, tensor in sorted(outputs.items())}

    def describe(self) -> dict[str, Any]:
        """The signatures, as TensorFlow Serving's metadata call lays them out."""

        def tensors(specs: dict[str, tf.TensorSpec]) -> dict[str, Any]:
            return {
                name: {
                    "dtype": "DT_" + spec.dtype.name.upper().replace("FLOAT32", "FLOAT"),
                    "tensor_shape": {"dim": [{"size": str(n or -1)} for n in spec.shape.as_list()]},
                }
                for name, spec in specs.items()
            }

        return {
            name: {
                "inputs": tensors(self.signatures[name]),
                "outputs": tensors(f.structured_outputs),
            }
            for name, f in self._functions.items()
        }
