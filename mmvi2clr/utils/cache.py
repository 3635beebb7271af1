"""What is costly to learn about a video, on disk and shared by all runs and commands."""

import hashlib
import logging
import os
import time
import uuid
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.segments import Segment

FORMAT_VERSION = 1
_SECONDS_BETWEEN_FILES = 30
DAMAGE = (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile)


def cache_folder(*names: str) -> Path:
    home = os.environ.get('XDG_CACHE_HOME') or '~/.cache'
    return Path(os.environ.get('MMVI2CLR_CACHE') or Path(home, 'mmvi2clr'), *names).expanduser()


def cache_key(address: str) -> str:
    """A video is known by its real path, size and time of change. '' if it is missing."""
    segment = Segment.at(address)
    try:
        status = os.stat(segment.path)
    except (OSError, ValueError):
        return ''
    real = segment._replace(path=os.path.realpath(segment.path))
    identity = f'{real.address}\0{status.st_size}\0{status.st_mtime_ns}'
    return hashlib.sha256(os.fsencode(identity)).hexdigest()[:32]


class RowCache:
    """A row of numbers for each key, in files that are written once, so writers need no lock.

    What is lost is computed again.
    """

    def __init__(self, *names: str) -> None:
        self.folder = cache_folder(*names)
        self._is_writable = True
        self._new: dict[str, np.ndarray] = {}
        self._written_at = time.monotonic()

    def read(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        wanted = set(keys) - {''}
        found: dict[str, np.ndarray] = {}
        for path in sorted(self.folder.glob('*.npz')):
            with suppress(*DAMAGE), np.load(path) as file:
                hits = {key: row for row, key in enumerate(file['keys'].tolist()) if key in wanted}
                if hits and file['format_version'] == FORMAT_VERSION:
                    found.update(zip(hits, file['features'][list(hits.values())], strict=True))
                    wanted -= hits.keys()
        return found

    def add(self, key: str, row: np.ndarray) -> None:
        """Rows are written now and then, so that a kill loses little. End with `flush`."""
        if key:
            self._new[key] = row
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_FILES:
            self.flush()

    def flush(self) -> None:
        features, self._new, self._written_at = self._new, {}, time.monotonic()
        if not (features and self._is_writable):
            return
        keys, rows = np.array(list(features)), np.stack(list(features.values()))
        try:
            with atomic_write(self.folder / f'{uuid.uuid4().hex}.npz') as file:
                np.savez(file, format_version=FORMAT_VERSION, keys=keys, features=rows)
        except OSError as error:
            self._is_writable = False
            logging.getLogger('mmvi2clr').warning(
                f'Cannot write to {self.folder} ({error.strerror}), so the next run does this work '
                'again. Set MMVI2CLR_CACHE to another folder.'
            )
