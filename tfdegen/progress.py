"""The one progress bar. Where stderr is a file or a pipe, it is an occasional line instead."""

import sys
from collections.abc import Iterable
from typing import Any

import tqdm

_SECONDS_BETWEEN_LINES = 30


class _Lines(tqdm.tqdm):
    _shown: tuple[float, str] | None = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        # Closing displays the bar again, though the last update may just have.
        if msg is None and self._shown != (self.n, self.postfix):
            self._shown = self.n, self.postfix
            print(self, file=self.fp, flush=True)
        return False

    def close(self) -> None:
        if not getattr(self, "disable", True) and self.last_print_t >= self.start_t + self.delay:
            self.display()
        super().close()


def bar(
    items: Iterable[Any] | None,
    description: str,
    *,
    unit: str = "it",
    total: int | None = None,
    initial: int = 0,
    delay: float = 0,
) -> tqdm.tqdm:
    """A `tqdm` to iterate over or, with no items, to `update` inside a `with`.

    Args:
        items: what the work is done for.
        description: a word or two for the work.
        unit: what one item is called.
        total: the number of items, with those that are done; by default, their length.
        initial: how many an earlier attempt finished.
        delay: seconds before anything is shown.
    """
    options: dict[str, Any] = {"unit": unit, "total": total, "initial": initial, "delay": delay}
    if sys.stderr.isatty():
        return tqdm.tqdm(items, description, **options)
    form = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_fmt}{postfix}]"
    return _Lines(
        items,
        description,
        bar_format=form,
        mininterval=_SECONDS_BETWEEN_LINES,
        maxinterval=float("inf"),
        miniters=0,
        leave=False,
        **options,
    )
