"""PyTorch's faster matrix product on a CPU."""

import contextlib
import functools
import platform
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from tfdegen.lesion.taps import shadowed


@contextlib.contextmanager
def with_onednn(network: nn.Module) -> Iterator[None]:
    """Linear layers multiply by oneDNN, with no gradient.

    PyTorch gives it only 16-bit products, and float32 to MKL, which is half as fast on AMD's cores.
    """
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    is_offered = is_x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    with contextlib.ExitStack() as undo:
        for layer in network.modules() if is_offered else ():
            is_plain = type(layer) is nn.Linear and "forward" not in vars(layer)
            if is_plain and layer.weight.is_cpu and layer.weight.dtype == torch.float32:
                undo.enter_context(shadowed(layer, "forward", functools.partial(_linear, layer)))
        yield


def _linear(layer: nn.Linear, values: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(values, layer.weight, layer.bias, "none", [], "")
