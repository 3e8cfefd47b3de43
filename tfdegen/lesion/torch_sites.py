"""The sites of any PyTorch module. It is only looked at; nothing in it is changed."""

import dataclasses
from collections.abc import Iterator
from typing import Literal

import torch
from torch import nn

from tfdegen.lesion.sites import Site
from tfdegen.lesion.taps import CHANNELS, HEADS, UNKNOWN_UNITS

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_CONTAINERS = (nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict)
_HEAD_COUNTS = ("num_heads", "num_attention_heads", "n_heads", "n_head")
_PROJECTIONS = ("o_proj", "out_proj", "c_proj", "out_lin", "proj", "projection", "dense", "o")


@dataclasses.dataclass(frozen=True)
class Port:
    """Where a site's values are found.

    Attributes:
        side: the module's `input` or `output`; or `inside` an `nn.MultiheadAttention`.
        heads: their number, if they are the units.
        channels: whether the units lie on axis 1.
        steps_first: whether sequences are [T, N, units] there.
    """

    module: nn.Module
    side: Literal["input", "output", "inside"] = "output"
    heads: int | None = None
    channels: bool = False
    steps_first: bool = False

    @property
    def declared_units(self) -> int | None:
        """Without calling the module."""
        names = ["out_channels"] if self.channels else ["out_features", "embedding_dim", "nf"]
        return self.heads or next(filter(None, (getattr(self.module, n, 0) for n in names)), None)


@dataclasses.dataclass(frozen=True)
class Weight:
    """A parameter as one module holds it. Another module may be tied to the same tensor."""

    path: str
    module: nn.Module
    name: str

    @property
    def value(self) -> torch.Tensor:
        return getattr(self.module, self.name).detach()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape)


def find(model: nn.Module) -> tuple[dict[str, Port], dict[str, Site]]:
    """Each site's port, and its weights, by the names of `named_modules`."""
    ports = dict(_ports(model))
    weights = [
        Weight(f"{path}.{name}", module, name)
        for path, module in model.named_modules()
        for name, value in module.named_parameters(recurse=False)
        if value.ndim > 1 and value.is_floating_point()
    ]
    sites = {}
    for name, port in ports.items():
        inside = set() if name.endswith((HEADS, CHANNELS)) else set(port.module.modules())
        own = [weight for weight in weights if weight.module in inside]
        sites[name] = Site(port.heads or UNKNOWN_UNITS, own)
    return ports, sites


def _ports(model: nn.Module) -> Iterator[tuple[str, Port]]:
    modules = dict(model.named_modules())
    steps_first = {"": has_steps_first(model)}
    for name, module in list(modules.items())[1:]:
        parent = name.rpartition(".")[0]
        steps_first[name] = order = steps_first[parent] or has_steps_first(module)
        # This attention uses its projection's weights without calling it.
        if isinstance(module, _CONTAINERS) or isinstance(modules[parent], nn.MultiheadAttention):
            continue
        yield name, Port(module, steps_first=order)
        if isinstance(module, _CONVOLUTIONS):
            yield name + CHANNELS, Port(module, channels=True)
        elif heads := _heads(module):
            yield name + HEADS, dataclasses.replace(heads, steps_first=order)


def has_steps_first(module: nn.Module) -> bool:
    layers = (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)
    if isinstance(module, nn.TransformerEncoder | nn.TransformerDecoder):
        module = module.layers[0]
    holder = module.self_attn if isinstance(module, layers) else module
    return getattr(holder, "batch_first", True) is False


def _heads(module: nn.Module) -> Port | None:
    """The heads' results, before the projection that mixes them."""
    if isinstance(module, nn.MultiheadAttention):
        return Port(module, "inside", module.num_heads)
    if "attention" not in type(module).__name__.lower():
        return None
    children = dict(module.named_children())
    projection = next((children[name] for name in _PROJECTIONS if name in children), None)
    count = next((getattr(module, name) for name in _HEAD_COUNTS if hasattr(module, name)), None)
    if not count and hasattr(module, "head_dim") and hasattr(projection, "in_features"):
        count = projection.in_features // module.head_dim  # type: ignore[union-attr]
    if count and projection:
        return Port(projection, "input", count)
    # As in BERT, whose projection belongs to the next module.
    return Port(module, "output", count) if count and "value" in children else None
