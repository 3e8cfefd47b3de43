"""Runs together the requests that arrive while the model is busy. None waits for company."""

import asyncio
import concurrent.futures
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.server.protocol import Arrays


class _Part(NamedTuple):
    """Up to a batch of one request's instances."""

    signature: str
    inputs: Arrays
    size: int
    result: concurrent.futures.Future[Arrays]


class Batcher:
    """Calls `predict(signature, inputs)` on one thread, with up to `batch_size` instances."""

    def __init__(self, predict: Callable[[str, Arrays], Arrays], batch_size: int) -> None:
        self._predict, self._batch_size = predict, batch_size
        self._waiting: list[_Part] = []
        self._thread = concurrent.futures.ThreadPoolExecutor(1)

    async def __call__(self, signature: str, inputs: Arrays) -> Arrays:
        count, outputs = len(next(iter(inputs.values()))), []
        # A part at a time, so that a large request does not hold up the small ones behind it.
        for start in range(0, count, self._batch_size):
            size = min(self._batch_size, count - start)
            part = _Part(signature, _rows(inputs, start, size), size, concurrent.futures.Future())
            self._waiting.append(part)
            self._thread.submit(self._run_waiting)
            outputs.append(await asyncio.wrap_future(part.result))
        return _joined(outputs)

    def _run_waiting(self) -> None:
        batch: list[_Part] = []
        room = self._batch_size
        # Only this thread removes parts, and the other only appends them.
        while self._waiting and self._waiting[0].size <= room:
            if batch and self._waiting[0].signature != batch[0].signature:
                break
            part = self._waiting.pop(0)
            if part.result.set_running_or_notify_cancel():
                batch.append(part)
                room -= part.size
        if batch:
            self._run(batch)

    def _run(self, batch: list[_Part]) -> None:
        try:
            outputs = self._predict(batch[0].signature, _joined([part.inputs for part in batch]))
        except Exception as error:
            for part in batch:
                if isinstance(error, UserError) and len(batch) > 1:
                    # One request's mistake must not fail the others.
                    self._run([part])
                else:
                    part.result.set_exception(error)
            return
        start = 0
        for part in batch:
            part.result.set_result(_rows(outputs, start, part.size))
            start += part.size


def _rows(arrays: Arrays, start: int, count: int) -> Arrays:
    return {name: array[start : start + count] for name, array in arrays.items()}


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
