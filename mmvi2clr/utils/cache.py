"""What is costly to learn about a video, on disk and shared by all runs and commands."""

import hashlib
import json
import logging
import os
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr import __version__
from mmvi2clr.utils.files import atomic_write

FORMAT_VERSION = 2
_SECONDS_BETWEEN_FILES = 30
DAMAGE = (Exception,)
"""What reading a damaged file may raise: NumPy and zipfile have a dozen unrelated errors."""


def cache_folder(*names: str) -> Path:
    home = os.environ.get('XDG_CACHE_HOME') or '~/.cache'
    return Path(os.environ.get('MMVI2CLR_CACHE') or Path(home, 'mmvi2clr'), *names).expanduser()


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
            with atomic_write(self.folder / f'{uuid.uuid4().hex}.npz') as file:
                np.savez(file, **arrays)
        except OSError as error:
            self._is_writable = False
            logging.getLogger('mmvi2clr').warning(
                f'Cannot write to {self.folder} ({error.strerror}), so the next run does this work '
                'again. Set MMVI2CLR_CACHE to another folder.'
            )
