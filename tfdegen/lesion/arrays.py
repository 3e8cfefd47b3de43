"""The few array operations that lesions need, so that each is written once for all frameworks."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

# A NumPy array, or a TensorFlow or PyTorch tensor.
Array = Any


@dataclasses.dataclass(frozen=True)
class Operations:
    """As NumPy's of these names. `cast` also converts numbers and NumPy arrays."""

    cast: Callable[[Array, Any], Array]
    bool: Any
    int64: Any
    float32: Any
    arange: Callable[[Any], Array]
    length: Callable[[Array], Any]
    take: Callable[[Array, Array], Array]
    reshape: Callable[[Array, Any], Array]
    right_shift: Callable[[Array, int], Array]
    where: Callable[[Array, Array, Array], Array]
    clip: Callable[[Array, float, float], Array]
    log: Callable[[Array], Array]
    ndtri: Callable[[Array], Array]
    # Of each row, or with `axis=None` of all. It passes no gradient.
    root_mean_square: Callable[..., Array]
    shape: Callable[[Array], Any]
    transpose: Callable[[Array, Any], Array]
    sum: Callable[[Array, int], Array]
    cumsum: Callable[[Array, int], Array]
    # The bits of float32 values, as int64.
    bits: Callable[[Array], Array]


def operations(*arrays: Array) -> Operations:
    """Those of the first argument that is a framework's tensor, or else NumPy's."""
    for array in arrays:
        package = type(array).__module__.partition(".")[0]
        if package in ("tensorflow", "keras"):
            return _tensorflow()
        if package == "torch":
            return _torch(array.device)
    return _numpy()


@functools.cache
def _numpy() -> Operations:
    from scipy import special

    return Operations(
        cast=np.asarray,
        bool=np.bool_,
        int64=np.int64,
        float32=np.float32,
        arange=np.arange,
        length=len,
        take=lambda array, rows: array[rows],
        reshape=np.reshape,
        right_shift=np.right_shift,
        where=np.where,
        clip=np.clip,
        log=np.log,
        ndtri=special.ndtri,
        root_mean_square=lambda x, axis=-1: np.sqrt(np.mean(x**2, axis, keepdims=True)),
        shape=np.shape,
        transpose=np.transpose,
        sum=np.sum,
        cumsum=np.cumsum,
        bits=lambda x: x.view(np.int32).astype(np.int64),
    )


@functools.cache
def _tensorflow() -> Operations:
    import tensorflow as tf

    return Operations(
        cast=lambda x, dtype: tf.cast(tf.convert_to_tensor(x, dtype_hint=dtype), dtype),
        bool=tf.bool,
        int64=tf.int64,
        float32=tf.float32,
        arange=tf.range,
        length=lambda x: tf.shape(x)[0],
        take=tf.gather,
        reshape=tf.reshape,
        right_shift=tf.bitwise.right_shift,
        where=tf.where,
        clip=tf.clip_by_value,
        log=tf.math.log,
        ndtri=tf.math.ndtri,
        root_mean_square=lambda x, axis=-1: tf.stop_gradient(
            tf.sqrt(tf.reduce_mean(tf.square(x), axis, keepdims=True))
        ),
        shape=tf.shape,
        transpose=tf.transpose,
        sum=tf.reduce_sum,
        cumsum=tf.cumsum,
        bits=lambda x: tf.cast(tf.bitcast(x, tf.int32), tf.int64),
    )


@functools.cache
def _torch(device: Any) -> Operations:
    import torch

    return Operations(
        cast=lambda x, dtype: torch.as_tensor(x, device=device).to(dtype),
        bool=torch.bool,
        int64=torch.int64,
        float32=torch.float32,
        arange=functools.partial(torch.arange, device=device),
        length=len,
        take=lambda array, rows: array[rows],
        reshape=torch.reshape,
        right_shift=torch.bitwise_right_shift,
        where=torch.where,
        clip=torch.clamp,
        log=torch.log,
        ndtri=torch.special.ndtri,
        root_mean_square=lambda x, axis=-1: x.detach().square().mean(axis, keepdim=True).sqrt(),
        shape=lambda x: x.shape,
        transpose=torch.permute,
        sum=torch.sum,
        cumsum=torch.cumsum,
        bits=lambda x: x.detach().view(torch.int32).long(),
    )
