"""PyTorch's faster matrix products on a CPU."""

import contextlib
import functools
import platform
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from tfdegen.lesion.taps import shadowed

_FEW_ROWS = 128
_PACKED_BYTES = 2**30


class Products:
    """Has a network's linear layers multiply by oneDNN, with no gradient.

    PyTorch gives float32 to MKL, which is half as fast on AMD's cores. It also lays a weight out
    afresh for each product, which is much of the time where the rows are as few as one word's.
    """

    def __init__(self, network: nn.Module) -> None:
        self._network, self._bytes = network, 0
        # Only these are packed, and not the weights that a lesion puts in their places.
        self._own = set(network.parameters())
        self._packed: dict[Tensor, Tensor] = {}

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with contextlib.ExitStack() as undo:
            for layer in self._network.modules():
                is_plain = type(layer) is nn.Linear and "forward" not in vars(layer)
                if is_plain and layer.weight.is_cpu and _is_offered(layer.weight.dtype):
                    forward = functools.partial(self._multiply, layer)
                    undo.enter_context(shadowed(layer, "forward", forward))
            yield

    def _multiply(self, layer: nn.Linear, values: Tensor) -> Tensor:
        weight, operations = layer.weight, torch.ops.mkldnn
        is_worth_packing = values.numel() <= _FEW_ROWS * layer.in_features and weight in self._own
        if is_worth_packing and weight not in self._packed and self._bytes < _PACKED_BYTES:
            self._packed[weight] = operations._reorder_linear_weight(weight.detach(), _FEW_ROWS)
            self._bytes += weight.nbytes
        weight = self._packed.get(weight, weight)
        return operations._linear_pointwise(values, weight, layer.bias, "none", [], "")


@functools.cache
def _is_offered(dtype: torch.dtype) -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    if not (is_x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise")):
        return False
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
