"""Lesions of any PyTorch module, through forward hooks."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from tfdegen import plugins
from tfdegen.errors import UserError
from tfdegen.lesion import passes
from tfdegen.lesion.hooks import Hooks
from tfdegen.lesion.passes import Pass
from tfdegen.lesion.taps import Layout, Taps, shadowed, unattributable
from tfdegen.lesion.torch_sites import Port, has_steps_first
from tfdegen.lesion.weights import Change

_TOKENS = ("decoder_input_ids", "input_ids", "inputs_embeds")
_CACHES = ("cache", "past_key_values")
# PyTorch's own masks are true for padding.
_PADDING = ("src_key_padding_mask", "key_padding_mask")
_NOT_THE_EXAMPLE = ("mask", "position", "labels", "token_type", "logits_to_keep")


@contextlib.contextmanager
def hooked(
    model: nn.Module, ports: Mapping[str, Port], taps: Taps, changes: Sequence[Change]
) -> Iterator[Tracker]:
    """Afterwards the model has its own parameter objects again, and none of these hooks."""
    if taps.choice and not any(hasattr(each, "generation_config") for each in model.modules()):
        raise UserError(f"{taps.choice[0].kind.name} needs a model with Transformers' `generate`")
    with contextlib.ExitStack() as undo:
        # Not in place, so that a layer which is tied to this one is spared.
        for weight, value in changes:
            undo.enter_context(_swapped(weight.module, weight.name, value))
        tracker = Tracker(model, taps)
        for name in taps.names:
            _tap(ports[name], functools.partial(tracker.at_site, name, ports[name]), undo)
        if taps.names or taps.choice:
            tracker.follow(undo)
            # PyTorch's fused encoder would hand the hooks ragged tensors.
            fusion = torch.backends.mha
            undo.callback(fusion.set_fastpath_enabled, fusion.get_fastpath_enabled())
            fusion.set_fastpath_enabled(False)
        yield tracker


class Tracker:
    """Follows a model's calls, so that it knows whose values pass a site.

    An image tower, or a scorer's text tower, knows an example by its own input alone. A decoder
    knows it by all that it was first given, for as long as it generates or continues from a cache.

    Attributes:
        examples: if set, these identities stand for the inputs of a decoder or a plain model.
        running: if set, the batch now holds only these of them.
    """

    def __init__(self, model: nn.Module, taps: Taps) -> None:
        self._model, self._taps = model, taps
        self.examples: Tensor | None = None
        self.running: Tensor | None = None
        self.was_called = False
        self._now: Pass | None = None
        self._open: list[Tensor | None] = []
        self._earlier: Tensor | None = None
        self._padding_token = next(
            (each.padding_idx for each in model.modules() if isinstance(each, nn.Embedding)), None
        )

    def follow(self, undo: contextlib.ExitStack) -> None:
        for module in self._model.modules():
            if module is self._model or _is_tower(module):
                # Before the hooks of a site, and after them.
                before = module.register_forward_pre_hook(
                    self._enter, with_kwargs=True, prepend=True
                )
                undo.enter_context(before)
                undo.enter_context(module.register_forward_hook(self._leave, always_call=True))
                if hasattr(module, "generation_config") and hasattr(module, "generate"):
                    generate = functools.partial(self._generate, module, module.generate)
                    undo.enter_context(shadowed(module, "generate", generate))

    def at_site(self, name: str, port: Port, values: Tensor, given: Any) -> Tensor:
        self._taps.widths[name] = port.heads or values.shape[1 if port.channels else -1]
        # A layer that is called by itself has only its own input to go by.
        now = self._now or Pass(self._identify({"input": given}, None))
        if self._taps.damages(name):
            swapped = port.steps_first and values.ndim == 3
            values = values.movedim(1, -1) if port.channels else values
            values = values.transpose(0, 1) if swapped else values
            # Position embeddings are computed once for a whole batch.
            if now.positions is not None and values.shape[:2] == (1, now.positions.shape[1]):
                values = values.expand(len(now.positions), *values.shape[1:])
            locate = functools.partial(self._locate, name, port, values, now)
            values = self._taps.apply(name, values, now, locate, port.heads)
            values = values.transpose(0, 1).contiguous() if swapped else values
            values = values.movedim(-1, 1).contiguous() if port.channels else values
        if name in self._taps.recordings:
            seen = values.detach().float().cpu().numpy().copy()
            shape = (*seen.shape[:-1], port.heads, -1) if port.heads else seen.shape
            self._taps.recordings[name].append(seen.reshape(shape))
        return values

    def _locate(self, name: str, port: Port, values: Tensor, now: Pass) -> Layout:
        present = now.examples if self.running is None else self.running
        if present is None or (len(values) if values.ndim > 1 else 1) % len(present):
            raise unattributable(name, values.shape)
        count, positions = len(present), now.positions
        rows = values.numel() // values.shape[-1] // count
        steps = torch.arange(rows, device=values.device).expand(count, rows)
        if positions is not None:
            length, positions = positions.shape[1], positions.to(values.device)
            if rows == length or (values.ndim > 3 and values.shape[1] == length):
                inner = rows // length
                steps = positions.repeat_interleave(inner, 1) * inner + steps % inner
            elif rows < length and port.module in self._readouts:
                # Only the last words' scores are computed.
                steps = positions[:, -rows:]
        return Layout(now.examples.to(values.device), steps, self.running)

    @functools.cached_property
    def _readouts(self) -> set[nn.Module]:
        return {each.get_output_embeddings() for each in self._model.modules() if _speaks(each)}

    def _enter(self, module: nn.Module, arguments: tuple, keywords: dict[str, Any]) -> None:
        inherited = self._open[-1] if self._open else self.examples
        self._open.append(None)
        given = _named(module.forward, arguments, keywords)
        tokens = next((given[name] for name in _TOKENS if name in given), None)
        if _is_tower(module) and tokens is None and "pixel_values" in given:
            self._now = Pass(passes.identify([(given["pixel_values"], None)]))
            return
        mask = self._mask(module, given)
        past = next((_length(given[name]) for name in _CACHES if name in given), 0)
        if inherited is None and past:
            inherited = self._earlier
        examples = self._identify(given, mask) if inherited is None else inherited
        positions = None if mask is None else passes.positions_of(mask)
        if _is_tower(module) and isinstance(tokens, Tensor) and examples is not None:
            count, length = tokens.shape[:2]
            # Beams and samples of one example are consecutive rows.
            examples = examples.repeat_interleave(max(count // len(examples), 1))
            if positions is None or positions.shape[1] < length:
                positions = past + torch.arange(length, device=tokens.device).expand(count, -1)
            positions = positions[:, -length:]
        if _speaks(module) or past or "inputs_embeds" in given:
            self._open[-1] = examples
        self._now, self._earlier = Pass(examples, positions), examples

    def _leave(self, module: nn.Module, arguments: tuple, output: Any) -> None:
        del self._open[-1:]
        # What follows a tower, such as its projection, is still that tower's.
        if module is self._model:
            self._now, self.was_called = None, True

    def _mask(self, module: nn.Module, given: Mapping[str, Any]) -> Tensor | None:
        names = ["decoder_attention_mask"] if "decoder_input_ids" in given else passes.MASKS
        # Beside one of PyTorch's own, a `mask` says which steps may see which.
        is_native = any(name in plugins.parameters(module.forward) for name in _PADDING)
        for name in _PADDING if is_native else names:
            if isinstance(mask := given.get(name), Tensor) and mask.ndim == 2:
                return mask == 0 if name in _PADDING else mask != 0
        first = next(iter(_tensors(list(given.values()))), None)
        if _is_tower(module) or self._padding_token is None or first is None:
            return None
        is_text = first.ndim == 2 and not first.is_floating_point()
        return first != self._padding_token if is_text else None

    def _identify(self, given: Mapping[str, Any], mask: Tensor | None) -> Tensor | None:
        # These are floats computed in a batch, whose last bits may depend on its size.
        derived = ("encoder_hidden_states", "encoder_outputs", "mm_encoder_outputs", *_CACHES)
        tensors = [
            tensor
            for name, value in given.items()
            if name not in derived and not any(part in name for part in _NOT_THE_EXAMPLE)
            for tensor in _tensors(value)
            if tensor.ndim
        ]
        if has_steps_first(self._model):
            tensors = [each.transpose(0, 1) if each.ndim == 3 else each for each in tensors]
        # One vector is one example.
        if tensors and all(each.ndim == 1 and each.is_floating_point() for each in tensors):
            tensors = [each[None] for each in tensors]
        count = len(mask) if mask is not None else len(tensors[0]) if tensors else 0
        own = [
            (each, mask if mask is not None and each.shape[:2] == mask.shape else None)
            for each in tensors
            if len(each) == count and each.numel()
        ]
        return passes.identify(own) if own else None

    def _generate(
        self, module: nn.Module, generate: Callable[..., Any], *arguments: Any, **keywords: Any
    ) -> Any:
        examples = self._open[-1] if self._open else self.examples
        if examples is None:
            given = _named(generate, arguments, keywords)
            examples = self._identify(given, self._mask(module, given))
        if examples is None:
            examples = torch.zeros(1, dtype=torch.int64)
        if self._taps.choice and not self._open:
            earlier = keywords.get("logits_processor") or []
            keywords["logits_processor"] = [*earlier, self._chooser(examples)]
        self._open.append(examples)
        try:
            return generate(*arguments, **keywords)
        finally:
            self._open.pop()

    def _chooser(self, examples: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        lengths: list[int] = []

        def choose(tokens: Tensor, scores: Tensor) -> Tensor:
            lengths.append(tokens.shape[1])
            if (rows := self.running) is None:
                beams = len(scores) // len(examples)
                rows = torch.arange(len(scores), device=scores.device) // beams
            at_choice = Hooks(self._taps.choice, examples.to(scores.device))
            return at_choice.before_choice(scores, rows, lengths[-1] - lengths[0])

        return choose


def _tap(port: Port, change: Callable[[Tensor, Any], Tensor], undo: contextlib.ExitStack) -> None:
    def before(module: nn.Module, arguments: tuple) -> tuple:
        return _with_first(arguments, lambda values: change(values, arguments))

    def after(module: nn.Module, arguments: tuple, output: Any) -> Any:
        if isinstance(output, tuple) and isinstance(output[0], rnn.PackedSequence):
            order = not port.steps_first
            padded, lengths = rnn.pad_packed_sequence(output[0], order)
            packed = rnn.pack_padded_sequence(change(padded, arguments), lengths, order, False)
            return packed, *output[1:]
        return _with_first(output, lambda values: change(values, arguments))

    def projected(module: nn.Module, arguments: tuple, output: Any) -> Any:
        return _with_first(output, lambda values: projection(change(values, arguments)))

    if port.side == "input":
        undo.enter_context(port.module.register_forward_pre_hook(before))
    elif port.side == "output":
        undo.enter_context(port.module.register_forward_hook(after))
    else:
        # The heads come out unmixed, and are projected afterwards.
        projection = port.module.out_proj
        identity = copy.deepcopy(projection)
        nn.init.eye_(identity.weight)
        if identity.bias is not None:
            nn.init.zeros_(identity.bias)
        port.module.out_proj = identity
        undo.callback(setattr, port.module, "out_proj", projection)
        undo.enter_context(port.module.register_forward_hook(projected, prepend=True))


def _with_first(output: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """A module's values are the first tensor of floats that it returns, other than a loss."""
    if isinstance(output, Tensor):
        return change(output) if _holds_values(output) else output
    if not isinstance(output, MutableMapping | tuple | list):
        return output
    items = output.items() if isinstance(output, Mapping) else enumerate(output)
    for key, part in items:
        if any(map(_holds_values, _tensors(part))):
            changed = copy.copy(output) if isinstance(output, MutableMapping) else list(output)
            changed[key] = _with_first(part, change)
            if isinstance(output, tuple):
                return getattr(output, "_make", tuple)(changed)
            return changed
    return output


def _holds_values(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.ndim > 0


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(part)


def _named(function: Any, arguments: tuple, keywords: Mapping[str, Any]) -> dict[str, Any]:
    names = [*plugins.parameters(function), *(f"argument {n}" for n in range(len(arguments)))]
    given = {**dict(zip(names, arguments, strict=False)), **keywords}
    if len(arguments) == 1 and isinstance(arguments[0], Mapping):
        given = {**arguments[0], **keywords}
    return {name: value for name, value in given.items() if value is not None}


def _length(cache: Any) -> int:
    return int(cache.get_seq_length()) if hasattr(cache, "get_seq_length") else 0


def _is_tower(module: nn.Module) -> bool:
    """One of Transformers' models, or a part that is a model itself."""
    return hasattr(module, "main_input_name")


def _speaks(module: nn.Module) -> bool:
    return _is_tower(module) and hasattr(module, "generate")


@contextlib.contextmanager
def _swapped(module: nn.Module, name: str, value: Tensor) -> Iterator[None]:
    original = getattr(module, name)
    setattr(module, name, nn.Parameter(value, original.requires_grad))
    try:
        yield
    finally:
        setattr(module, name, original)
