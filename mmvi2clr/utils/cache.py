"""What is costly to learn about a video, on disk and shared by all runs and commands."""

import hashlib
import json
import logging
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import platformdirs

from mmvi2clr import __version__
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, remove_leftovers

FORMAT_VERSION = 2
DEFAULT_GB = 10
_SECONDS_BETWEEN_FILES = 30
_SLACK = 0.05  # of the bound: what a process may write before the cache is measured again
_OURS = re.compile(r'[0-9a-f]{16,}\.\w+')  # The folder may hold files of the user's too.
_bytes_until_pruning = 0.0
DAMAGE = (Exception,)
"""What reading a damaged file may raise: NumPy and zipfile have a dozen unrelated errors."""


def cache_folder(*names: str) -> Path:
    folder = os.environ.get('MMVI2CLR_CACHE') or platformdirs.user_cache_dir('mmvi2clr')
    return Path(folder, *names).expanduser()


@contextmanager
def cache_write(path: Path) -> Iterator[BinaryIO]:
    """`atomic_write` for a file in a subfolder of the cache, whose name is a hash in hex."""
    global _bytes_until_pruning
    bound = _bound()
    with atomic_write(path) as file:
        yield file
        _bytes_until_pruning -= file.tell()
    if _bytes_until_pruning < 0:
        _prune((1 - _SLACK) * bound, keep=path)
        _bytes_until_pruning = _SLACK * bound


def mark_used(path: Path) -> None:
    """The cache drops first what was used longest ago."""
    with suppress(OSError):
        os.utime(path)


def _bound() -> float:
    text = os.environ.get('MMVI2CLR_CACHE_GB') or str(DEFAULT_GB)
    if not re.fullmatch(r'\d*\.?\d+(e-?\d+)?', text):
        raise InputError(f'MMVI2CLR_CACHE_GB is {text!r}; give a number of gigabytes, such as 20.')
    return float(text) * 1e9


def _prune(most_bytes: float, keep: Path) -> None:
    files = []
    for folder in cache_folder().glob('*/**/'):
        remove_leftovers(folder)
        for path in folder.glob('*'):
            with suppress(OSError):  # Another process may be pruning too.
                if _OURS.fullmatch(path.name):
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
    total = sum(size for _, size, _ in files)
    for _, size, path in sorted(files):
        if total > most_bytes and path != keep:
            with suppress(OSError):
                path.unlink()
            total -= size


class RowCache:
    """A row of numbers for each key, in files that are written once, so writers need no lock.

    Rows that something other than `made_by` computed are not read. What is stale, damaged or
    lost is computed again.
    """

    def __init__(self, name: str, made_by: Mapping[str, str] | None = None) -> None:
        self.folder = cache_folder(name)
        if made_by:
            text = json.dumps([__version__, made_by], sort_keys=True)
            self.folder /= hashlib.sha256(text.encode()).hexdigest()[:16]
        self._is_writable = True
        self._new: dict[str, np.ndarray] = {}
        self._written_at = time.monotonic()

    def read(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        wanted = set(keys) - {''}
        found: dict[str, np.ndarray] = {}
        for path in sorted(self.folder.glob('*.npz')):
            with suppress(*DAMAGE), np.load(path) as file:
                hits = {key: row for row, key in enumerate(file['keys'].tolist()) if key in wanted}
                if hits and self._is_current(file):
                    rows = np.split(file['features'], file['ends'])
                    found.update({key: rows[row].copy() for key, row in hits.items()})
                    wanted -= hits.keys()
                    mark_used(path)
        return found

    def _is_current(self, file: np.lib.npyio.NpzFile) -> bool:
        assert file.zip
        return file['format_version'] == FORMAT_VERSION and file.zip.testzip() is None

    def add(self, key: str, row: np.ndarray) -> None:
        """Rows are written now and then, so that a kill loses little. End with `flush`."""
        if key:
            self._new[key] = row
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_FILES:
            self.flush()

    def flush(self) -> None:
        rows = self._new
        self._new = {}
        self._written_at = time.monotonic()
        if not (rows and self._is_writable):
            return
        arrays: Any = {
            'format_version': FORMAT_VERSION,
            'keys': np.array(list(rows)),
            'features': np.concatenate(list(rows.values())),
            'ends': np.cumsum([len(row) for row in rows.values()]),
        }
        try:
            with cache_write(self.folder / f'{uuid.uuid4().hex}.npz') as file:
                np.savez(file, **arrays)
        except OSError as error:
            self._is_writable = False
            logging.getLogger('mmvi2clr').warning(
                f'Cannot write to {self.folder} ({error.strerror}), so the next run does this work '
                'again. Set MMVI2CLR_CACHE to another folder.'
            )
