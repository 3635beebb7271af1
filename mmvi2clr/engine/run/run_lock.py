"""Letting only one run at a time write to a work directory."""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mmvi2clr.utils.errors import InputError

# The workers of a killed run share its lock, and take a few seconds to notice that it is gone.
_SECONDS_TO_WAIT = 10.0
_SECONDS_BETWEEN_BEATS = 1.0


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Holds the folder's lock, which is free again once this process ends, however it ends."""
    path = Path(folder, '.lock')
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open('a') as file:
        if _take_flock(file, path):
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)
            return
    with _heartbeat(path):
        yield


def _take_flock(file: IO, path: Path) -> bool:
    """Returns False on a mount without `flock`, as some of Lustre's and NFS's are."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise _in_use(path) from None
            time.sleep(0.05)
        except OSError:
            return False


@contextmanager
def _heartbeat(path: Path) -> Iterator[None]:
    """A live run keeps changing the file. One that stays the same is a killed run's."""
    if last_beat := path.read_text():
        time.sleep(_SECONDS_TO_WAIT)
        if path.read_text() != last_beat:
            raise _in_use(path)
    ended = threading.Event()

    def beat() -> None:
        with suppress(OSError), path.open('r+') as file:  # 'w' would leave it empty for a moment
            file.write(secrets.token_hex(8))

    def keep_beating() -> None:
        while not ended.wait(_SECONDS_BETWEEN_BEATS):
            beat()

    beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        path.write_text('')


def _in_use(path: Path) -> InputError:
    return InputError(
        f'{path.parent}: another run is using it. Wait for that one, or give another --work-dir.'
    )
