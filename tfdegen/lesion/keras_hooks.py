"""Lesions of any Keras model, by wrapping its layers' `call`."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.lesion import passes, weights
from tfdegen.lesion.passes import Pass
from tfdegen.lesion.sites import Site
from tfdegen.lesion.taps import HEADS, UNKNOWN_UNITS, Layout, Taps, shadowed
from tfdegen.lesion.weights import Change

# Their inner layers run in a loop or backwards, where a step cannot be told.
_WHOLE = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)
_COMPILED = ("predict_function", "test_function", "train_function")


@dataclasses.dataclass(frozen=True)
class Port:
    """A layer's output; or with `heads`, the input [N, T, heads, size] of their projection."""

    layer: keras.layers.Layer
    heads: int | None = None

    @property
    def declared_units(self) -> int | None:
        """Without calling the layer."""
        with contextlib.suppress(AttributeError):
            return self.heads or keras.tree.flatten(self.layer.output)[0].shape[-1]
        return getattr(self.layer, "units", None)


def find(model: keras.layers.Layer) -> tuple[dict[str, Port], dict[str, Site]]:
    """Each site's port, and its weights. A nested layer's name is `outer/inner`."""
    ports, matrices, sites = dict(_ports(model, "")), dict[int, _Weight](), {}
    # The innermost layer that holds a weight names it.
    for name, port in reversed(ports.items()):
        own = [] if port.heads else [each for each in port.layer.weights if _is_matrix(each)]
        for number, each in enumerate(own):
            matrices.setdefault(id(each), _Weight(f"{name}/{number}", each))
        sites[name] = Site(port.heads or UNKNOWN_UNITS, [matrices[id(each)] for each in own])
    return ports, {name: sites[name] for name in ports}


def site_named(pattern: str, model: keras.layers.Layer, ports: Mapping[str, Port]) -> str:
    """Keras's own `layer.path` may begin with the model's name, or with a former parent's."""
    paths = {port.layer.path: name for name, port in ports.items() if not port.heads}
    if pattern in ports or "/" not in pattern:
        return pattern
    return paths.get(pattern) or pattern.removeprefix(f"{model.name}/")


@contextlib.contextmanager
def hooked(
    model: keras.layers.Layer, ports: Mapping[str, Port], taps: Taps, changes: Sequence[Change]
) -> Iterator[Tracker]:
    """`predict`, `evaluate` and `fit` are traced afresh, and get their old graphs back."""
    if taps.choice:
        raise UserError(f"{taps.choice[0].kind.name} needs a model with Transformers' `generate`")
    tracker = Tracker(model, taps)
    with weights.assigned(changes), contextlib.ExitStack() as undo:

        def wrap(layer: keras.layers.Layer, wrapper: Callable[..., Any]) -> None:
            method = "quantized_call" if layer.quantization_mode else "call"
            inner = getattr(layer, method)
            outer = functools.wraps(inner)(lambda *given, **named: wrapper(inner, given, named))
            undo.enter_context(shadowed(layer, method, outer))

        for name in taps.names:
            wrap(ports[name].layer, functools.partial(tracker.at_site, name, ports[name]))
        for layer in [model, *(port.layer for port in ports.values())] if taps.names else []:
            if layer is model or isinstance(layer, keras.Model):
                wrap(layer, tracker.enter)
                for function in _COMPILED:
                    undo.enter_context(shadowed(layer, function, None))
                # XLA cannot call back into Python.
                if taps.recordings:
                    undo.enter_context(shadowed(layer, "_jit_compile", False))
        yield tracker


class Tracker:
    """Follows a model's calls, so that it knows whose values pass a site."""

    def __init__(self, model: keras.layers.Layer, taps: Taps) -> None:
        self._taps, self._now = taps, list[Pass]()
        self.was_called = False
        layers = [port.layer for _, port in _ports(model, "")]
        self._pads_with_zero = any(getattr(layer, "mask_zero", False) for layer in layers)
        self._masking = next((e for e in layers if isinstance(e, keras.layers.Masking)), None)

    def enter(self, call: Callable[..., Any], given: tuple, named: dict[str, Any]) -> Any:
        self.was_called = True
        self._now.append(self._now[0] if self._now else self._pass(given, named))
        try:
            return call(*given, **named)
        finally:
            self._now.pop()

    def at_site(
        self, name: str, port: Port, call: Callable[..., Any], given: tuple, named: dict[str, Any]
    ) -> Any:
        # A layer that is called by itself has only its own input to go by.
        now = self._now[0] if self._now else self._pass(given, named)
        if port.heads:
            return call(self._changed(name, given[0], now, port.heads), *given[1:], **named)
        output = call(*given, **named)
        parts = keras.tree.flatten(output)
        for number, part in enumerate(parts):
            if isinstance(part, tf.Tensor) and part.dtype.is_floating and part.shape.rank:
                parts[number] = self._changed(name, part, now, None)
                # Keras carries a mask as an attribute of its tensor.
                if (mask := getattr(part, "_keras_mask", None)) is not None:
                    parts[number]._keras_mask = mask
                break
        return keras.tree.pack_sequence_as(output, parts)

    def _changed(self, name: str, values: tf.Tensor, now: Pass, heads: int | None) -> tf.Tensor:
        self._taps.widths[name] = heads or values.shape[-1]
        if self._taps.damages(name):
            if values.shape[-1] is None:
                raise UserError(f"the last axis at '{name}' has no fixed size; choose another site")
            shape, rows = tf.shape(values), values
            if heads:
                rows = tf.reshape(values, [*tf.unstack(shape)[:-2], heads * values.shape[-1]])
            locate = functools.partial(_locate, rows, now)
            damaged = tf.reshape(self._taps.apply(name, rows, now, locate, heads), shape)
            values = tf.ensure_shape(damaged, values.shape)
        if name in self._taps.recordings:

            def keep(seen: np.ndarray) -> bool:
                self._taps.recordings[name].append(seen.copy())
                return True

            tf.numpy_function(keep, [tf.cast(values, tf.float32)], tf.bool)
        return values

    def _pass(self, given: tuple, named: Mapping[str, Any]) -> Pass:
        first = given[0] if given else None
        inputs = {**(first if isinstance(first, Mapping) else {"": first}), **named}
        masks = [inputs.pop(name, None) for name in passes.MASKS]
        stated = next((each for each in masks if tf.is_tensor(each)), None)
        tensors = [
            _as_numbers(each)
            for each in keras.tree.flatten([list(inputs.values()), given[1:]])
            if (tf.is_tensor(each) or isinstance(each, np.ndarray)) and len(each.shape)
        ]
        masked = [(each, self._mask(each, stated)) for each in tensors]
        mask = next((mask for _, mask in masked if mask is not None), None)
        return Pass(passes.identify(masked), None if mask is None else passes.positions_of(mask))

    def _mask(self, values: tf.Tensor, stated: tf.Tensor | None) -> tf.Tensor | None:
        if stated is not None and stated.shape.rank == 2 and values.shape.rank in (2, 3):
            return stated if values.shape[:2].as_list() == stated.shape.as_list() else None
        if self._masking and values.shape.rank == 3:
            return self._masking.compute_mask(values)
        return values != 0 if self._pads_with_zero and values.shape.rank == 2 else None


@dataclasses.dataclass(frozen=True, eq=False)
class _Weight:
    """Named by its place in the model, since Keras's own paths need not be unique."""

    path: str
    variable: keras.Variable

    def __getattr__(self, name: str) -> Any:
        return getattr(self.variable, name)


def _is_matrix(weight: keras.Variable) -> bool:
    return len(weight.shape) > 1 and keras.backend.is_float_dtype(weight.dtype)


def _ports(model: keras.layers.Layer, prefix: str) -> Iterator[tuple[str, Port]]:
    for layer in model._flatten_layers(include_self=False, recursive=False):
        if isinstance(layer, keras.layers.InputLayer):
            continue
        name = prefix + layer.name
        yield name, Port(layer)
        if isinstance(layer, keras.layers.MultiHeadAttention | keras.layers.GroupQueryAttention):
            heads = getattr(layer, "num_query_heads", None) or layer.num_heads
            if layer.built:
                yield name + HEADS, Port(layer._output_dense, heads)
        if not isinstance(layer, _WHOLE):
            yield from _ports(layer, f"{name}/")


def _as_numbers(tensor: Any) -> tf.Tensor:
    if isinstance(tensor, tf.RaggedTensor):
        tensor = tensor.to_tensor()
    elif isinstance(tensor, tf.SparseTensor):
        tensor = tf.sparse.to_dense(tensor)
    tensor = tf.convert_to_tensor(tensor)
    is_text = tensor.dtype == tf.string
    return tf.strings.to_hash_bucket_fast(tensor, 2**62) if is_text else tensor


def _locate(values: tf.Tensor, now: Pass) -> Layout:
    count = tf.size(now.examples, tf.int64)
    rows = tf.size(values, tf.int64) // values.shape[-1] // count
    steps = tf.broadcast_to(tf.range(rows), [count, rows])
    if now.positions is None or values.shape.rank < 3:
        return Layout(now.examples, steps)
    length = tf.shape(now.positions, tf.int64)[1]
    inner = tf.maximum(rows // length, 1)
    places = tf.minimum(tf.range(rows) // inner, length - 1)
    unpadded = tf.gather(now.positions, places, axis=1) * inner + steps % inner
    return Layout(now.examples, tf.where(tf.shape(values, tf.int64)[1] == length, unpadded, steps))
