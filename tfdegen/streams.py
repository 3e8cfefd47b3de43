"""Keeps every core busy with batches of work that let go of the interpreter."""

import collections
import concurrent.futures
from collections.abc import Callable, Generator, Iterable

from tfdegen import machine


def in_streams[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result]:
    """`map` on several threads, in order, holding only a few results at a time.

    One batch alone leaves cores idle during its gathers and small products.
    """
    streams = min(machine.cores(), machine.MOST_STREAMS)
    pool = concurrent.futures.ThreadPoolExecutor(streams)
    pending: collections.deque[concurrent.futures.Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * streams:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
