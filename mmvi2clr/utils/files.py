"""Writing files so that they are whole or absent, and can be moved."""

import os
import re
import secrets
import socket
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import BinaryIO

import psutil

_HOST = f'{zlib.crc32(socket.gethostname().encode()):08x}'
_DRAFT = re.compile(r'\.partial-(?:(?P<host>\w+)-(?P<process>\d{1,9})-)?[0-9a-f]+(\.[^.]*)?')
_DAY = 24 * 3600
_PAUSE_FOR_EACH_SECOND_OF_LISTING = 1000
_next_listing: dict[Path, float] = {}


def temporary_name(path: Path) -> Path:
    """A hidden neighbour with the same suffix. Its name says which process is writing it."""
    return path.with_name(f'.partial-{_HOST}-{os.getpid()}-{secrets.token_hex(4)}{path.suffix}')


def remove_leftovers(folder: Path) -> None:
    """Removes the unfinished files of killed commands. A large folder is listed only seldom."""
    began = time.monotonic()
    if began < _next_listing.get(folder, began):
        return
    for path in folder.glob('.partial-*'):
        with suppress(OSError):
            if _is_leftover(path):
                path.unlink()
    _next_listing[folder] = began + _PAUSE_FOR_EACH_SECOND_OF_LISTING * (time.monotonic() - began)


def _is_leftover(path: Path) -> bool:
    name = _DRAFT.fullmatch(path.name)
    if not (name and name['host']):
        return bool(name)
    if name['host'] != _HOST:  # Its writer cannot be asked.
        return time.time() - path.stat().st_mtime > _DAY
    return not psutil.pid_exists(int(name['process']))


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Opens a hidden neighbour of `path`, which takes its place once it is safely on disk."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = temporary_name(path)
    try:
        with partial.open('wb') as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def path_from(file: str | Path, address: str) -> str:
    """How `file` should name a video: from its own folder, so that the two can move together."""
    if not os.path.isabs(address):
        return address
    folder, name = os.path.split(address)
    return os.path.join(_way_between(os.path.dirname(os.path.abspath(file)), folder), name)


@lru_cache(maxsize=4096)
def _way_between(start: str, folder: str) -> str:
    """The way that climbs least. Either folder may be named through a link, or by its real path."""
    real_start = os.path.realpath(start)
    real_folder = os.path.realpath(folder)
    ways = []
    for origin, target in product((start, real_start), (folder, real_folder)):
        way = os.path.relpath(target, origin)
        # After a link, '..' leads out of the link's target.
        arrives = os.path.realpath(os.path.join(start, way)) == real_folder
        if arrives and os.path.commonpath([origin, target]) != os.sep:
            ways.append('' if way == os.curdir else way)
    # Without one, it is on another disk, which stays where it is when the project moves.
    return min(ways, key=lambda way: way.split(os.sep).count(os.pardir), default=folder)


def is_whole_archive(path: str | Path) -> bool:
    """Whether a zip matches its checksums, which `torch.load` does not look at."""
    try:
        with zipfile.ZipFile(path) as archive:
            # torch can be told to leave the checksums out.
            return not any(entry.CRC for entry in archive.infolist()) or archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, OSError) as error:
        if isinstance(error, PermissionError):
            raise
        return False
