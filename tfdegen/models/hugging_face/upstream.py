"""What the blocks before a lesion make of a prompt, kept for the next condition."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Cache

from tfdegen.lesion.taps import shadowed

_KEPT_BYTES = 2 * 2**30
# A block's output and, where there is a cache, its keys and values. Each has the tokens at axis -2.
Record = list[Tensor]


class Upstream:
    """`blocks` follow each other, and each has only the cache's layer of its own number."""

    def __init__(self, blocks: Sequence[nn.Module]) -> None:
        self._blocks, self._bytes = blocks, 0
        # For each example, a record of each of the first blocks.
        self._kept: dict[Hashable, list[Record]] = {}

    @contextlib.contextmanager
    def replaying(
        self, examples: Sequence[Hashable], spans: Sequence[slice], intact: int
    ) -> Iterator[None]:
        """For one pass: blocks that have read these examples before give what they gave then.

        Args:
            examples: for each row, all that its values depend on.
            spans: where each row's tokens lie among its padding.
            intact: how many blocks come before all damage.
        """
        known = min(intact, *(len(self._kept.get(each, ())) for each in examples))

        def forward(number: int, own: Callable[..., Any], *given: Any, **named: Any) -> Any:
            cache = next((x for x in (*given, *named.values()) if isinstance(x, Cache)), None)
            if number >= known:
                output = own(*given, **named)
                if isinstance(output, Tensor):
                    layer = None if cache is None else cache.layers[number]
                    parts = [output] if layer is None else [output, layer.keys, layer.values]
                    self._keep(number, examples, spans, parts)
                return output
            hidden = given[0] if given else named["hidden_states"]
            outputs, *cached = zip(*(self._kept[each][number] for each in examples), strict=True)
            if cache is not None:
                cache.update(*(_padded(each, spans, hidden.shape[1]) for each in cached), number)
            return _padded(outputs, spans, hidden.shape[1]) if number == known - 1 else hidden

        with contextlib.ExitStack() as undo:
            for number, block in enumerate(self._blocks[:intact]):
                replacement = functools.partial(forward, number, block.forward)
                undo.enter_context(shadowed(block, "forward", replacement))
            yield

    def _keep(
        self, number: int, examples: Sequence[Hashable], spans: Sequence[slice], parts: Record
    ) -> None:
        for row, (example, span) in enumerate(zip(examples, spans, strict=True)):
            if self._bytes < _KEPT_BYTES and len(self._kept.get(example, ())) == number:
                record = [part[row, ..., span, :].clone() for part in parts]
                self._kept.setdefault(example, []).append(record)
                self._bytes += sum(each.nbytes for each in record)


def _padded(rows: Sequence[Tensor], spans: Sequence[slice], length: int) -> Tensor:
    if all(row.shape[-2] == length for row in rows):
        return torch.stack(list(rows))
    batch = rows[0].new_zeros(len(rows), *rows[0].shape[:-2], length, rows[0].shape[-1])
    for place, row, span in zip(batch, rows, spans, strict=True):
        place[..., span, :] = row
    return batch
