"""Progress on standard error: a bar in a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar('Item')

_SECONDS_BETWEEN_LINES = 15


def track(items: Iterable[Item], what: str, total: int, show: bool = True) -> Iterator[Item]:
    """Yields `items`, showing how many of `total` are done."""
    if not show:
        yield from items
    elif sys.stderr.isatty():
        yield from progress.track(items, what, total, console=Console(stderr=True), transient=True)
    else:
        last_line = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                print(f'{what}: {done}/{total}', file=sys.stderr, flush=True)
                last_line = time.monotonic()
