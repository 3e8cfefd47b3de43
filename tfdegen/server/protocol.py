"""The JSON of TensorFlow Serving's predict call, to arrays and back."""

import base64
import binascii
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.formats.text import parse_json

DEFAULT_SIGNATURE = "serving_default"
MOST_INSTANCES = 256
Arrays = dict[str, np.ndarray]
Signatures = Mapping[str, Mapping[str, tf.TensorSpec]]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """A request. It was `by_row` if it gave `instances`, and not if it gave `inputs`."""

    signature: str
    inputs: Arrays
    by_row: bool

    @classmethod
    def parse(cls, body: bytes, signatures: Signatures) -> Prediction:
        document = parse_json(body, Path("the request"))
        if not isinstance(document, dict) or ("instances" in document) == ("inputs" in document):
            raise UserError('send a JSON object with either "instances" or "inputs"')
        by_row = "instances" in document
        given = _by_column(document["instances"]) if by_row else document["inputs"]
        names = set(given) if _has_names(given) else None
        signature = _choose(document.get("signature_name"), names, signatures)
        specs = signatures[signature]
        columns = given if names else dict.fromkeys(specs, given)
        inputs = {name: _array(name, columns[name], spec) for name, spec in specs.items()}
        if len({len(array) for array in inputs.values()}) > 1:
            raise UserError(f"give as many values for each of {', '.join(specs)}")
        return cls(signature, inputs, by_row)

    def reply(self, outputs: Arrays) -> dict[str, Any]:
        """As TensorFlow Serving does, it leaves out the name of an only output."""
        columns = {
            name: [text.decode() for text in array] if array.dtype == object else array.tolist()
            for name, array in outputs.items()
        }
        key = "predictions" if self.by_row else "outputs"
        if len(columns) == 1:
            return {key: next(iter(columns.values()))}
        rows = zip(*columns.values(), strict=True)
        return {key: [dict(zip(columns, r, strict=True)) for r in rows] if self.by_row else columns}


def _has_names(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and "b64" not in value


def _by_column(instances: Any) -> Any:
    if not isinstance(instances, list) or not instances or not _has_names(instances[0]):
        return instances
    names = instances[0].keys()
    if not all(isinstance(each, dict) and each.keys() == names for each in instances):
        raise UserError("give every instance the same inputs")
    return {name: [each[name] for each in instances] for name in names}


def _choose(asked: Any, names: set[str] | None, signatures: Signatures) -> str:
    """The signature asked for or, if none is, the one that takes these inputs."""
    candidates = sorted(signatures, key=lambda name: (name != DEFAULT_SIGNATURE, name))
    for name in candidates:
        fits = set(signatures[name]) == names if names else len(signatures[name]) == 1
        if fits and (not asked or asked == name):
            return name
    offered = "; ".join(
        f"{name} takes {', '.join(sorted(signatures[name]))}" for name in candidates
    )
    subject = f"signature '{asked}'" if asked else "signature"
    given = ", ".join(sorted(names)) if names else "one unnamed input"
    raise UserError(f"there is no {subject!s:.100} that takes {given:.200}; {offered}")


def _array(name: str, values: Any, spec: tf.TensorSpec) -> np.ndarray:
    if not isinstance(values, list) or not 0 < len(values) <= MOST_INSTANCES:
        raise UserError(f"give '{name}' for 1 to {MOST_INSTANCES} instances, as a list")
    if spec.dtype == tf.string:
        return np.array([_bytes(name, value) for value in values], object)
    shape, is_whole = spec.shape.as_list()[1:], spec.dtype.is_integer
    try:
        array = np.array(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind in ("i" if is_whole else "if") and list(array.shape[1:]) == shape:
        with np.errstate(over="ignore"):
            array = array.astype(spec.dtype.as_numpy_dtype)
        if np.isfinite(array).all():
            return array
    wanted = f"a {'whole' if is_whole else 'finite'} number ({spec.dtype.name})"
    raise UserError(f"each '{name}' must be {f'numbers of shape {shape}' if shape else wanted}")


def _bytes(name: str, value: Any) -> bytes:
    try:
        if isinstance(value, str):
            return value.encode()
        return base64.b64decode(value["b64"])
    except TypeError, KeyError, ValueError, binascii.Error:
        raise UserError(f"""each '{name}' must be text, or {{"b64": "BASE64"}}""") from None
