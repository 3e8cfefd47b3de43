"""A loop for Transformers' `generate` that drops each example from the batch as soon as it ends."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicLayer

from tfdegen.lesion.torch_hooks import Tracker


class _Layer(DynamicLayer):
    """A block's keys and values, with room for the words to come, so that no step copies them."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self._length, self._stores = length, list[Tensor]()

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
            self._stores = [
                each.new_empty(*each.shape[:2], self._length, each.shape[3])
                for each in (keys, values)
            ]
        end = start + keys.shape[2]
        for store, new in zip(self._stores, (keys, values), strict=True):
            store[: len(new), :, start:end] = new
        self.keys, self.values = (store[: len(keys), :, :end] for store in self._stores)
        return self.keys, self.values

    def move(self, sources: Tensor, places: Tensor) -> None:
        for store in self._stores:
            store[places] = store[sources]


def loop(tracker: Tracker, reading: contextlib.AbstractContextManager) -> Callable[..., Tensor]:
    """For `custom_generate`, with a decoder whose cache has only plain layers.

    Args:
        tracker: is told which examples are still running.
        reading: the context in which the prompt is read.
    """

    def generate(
        model: Any,
        input_ids: Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **arguments: Any,
    ) -> Tensor:
        length, cache = generation_config.max_length, arguments["cache"]
        cache.layers = [_Layer(length) for _ in cache.layers]
        said = input_ids.new_full((len(input_ids), length), generation_config.pad_token_id)
        running = torch.arange(len(input_ids), device=input_ids.device)
        wants_mask = _is_faster_with_a_mask(model)
        with reading:
            inputs = model.prepare_inputs_for_generation(
                input_ids, is_first_iteration=True, **arguments
            )
            outputs = model(**inputs, return_dict=True)
        while True:
            arguments = model._update_model_kwargs_for_generation(outputs, arguments)
            scores = logits_processor(input_ids, outputs.logits[:, -1].float())
            input_ids = torch.cat([input_ids, scores.max(1, keepdim=True).indices], 1)
            said[running, : input_ids.shape[1]] = input_ids
            if (ended := stopping_criteria(input_ids, None)).all():
                return said
            if ended.any():
                kept = _drop(ended, cache.layers)
                arguments |= {
                    name: values[kept]
                    for name, values in arguments.items()
                    if isinstance(values, Tensor) and values.shape == input_ids.shape
                }
                tracker.running = running = running[kept]
                input_ids = input_ids[kept]
            inputs = model.prepare_inputs_for_generation(
                input_ids, next_sequence_length=1, **arguments
            )
            if wants_mask and inputs.get("attention_mask") is None:
                shape = len(input_ids), 1, 1, input_ids.shape[1]
                inputs["attention_mask"] = input_ids.new_zeros(shape, dtype=model.dtype)
            outputs = model(**inputs, return_dict=True)

    return generate


def _is_faster_with_a_mask(model: Any) -> bool:
    """Only then do heads that share keys attend together, at six times the speed in bfloat16."""
    config = model.config.get_text_config(decoder=True)
    shared = getattr(config, "num_key_value_heads", None)
    is_grouped = bool(shared) and shared < config.num_attention_heads
    return is_grouped and model.device.type == "cpu" and config._attn_implementation == "sdpa"


def _drop(ended: Tensor, layers: list[_Layer]) -> Tensor:
    """The rows that go on. The last take the places of those that ended, so that few move."""
    going = (~ended).nonzero()[:, 0]
    places, sources = ended[: len(going)].nonzero()[:, 0], going[going >= len(going)]
    for layer in layers if len(places) else ():
        layer.move(sources, places)
    return torch.arange(len(going), device=ended.device).index_put((places,), sources)
