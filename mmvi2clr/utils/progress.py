"""Progress on standard error: a bar in a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any, TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar('Item')

_SECONDS_BETWEEN_LINES = 15


def track(items: Iterable[Item], what: str, total: float, show: bool = True) -> Iterator[Item]:
    """Yields `items`, showing how many of `total` are done."""
    return track_amounts(((item, 1) for item in items), what, total, show)


def track_amounts(
    items: Iterable[tuple[Item, float]], what: str, total: float, show: bool = True, unit: str = ''
) -> Iterator[Item]:
    """`track`, for items that each come with their part of `total`."""
    is_live = show and sys.stderr.isatty()
    columns: Any = (*progress.Progress.get_default_columns(), '{task.fields[done]}')
    console = Console(stderr=True)
    bar = progress.Progress(*columns, console=console, transient=True)
    with bar if is_live else nullcontext():
        task, done, last_line = bar.add_task(what, total=total, done=''), 0.0, time.monotonic()
        for item, amount in items:
            yield item
            done += amount
            text = f'{done:.0f}/{total:.0f}{unit}'
            if is_live:
                bar.update(task, completed=done, done=text)
            elif show and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                print(f'{what}: {text}', file=sys.stderr, flush=True)
                last_line = time.monotonic()
