"""A frozen encoder's features on disk, shared by all runs and commands."""

import hashlib
import logging
import os
import uuid
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from mmvi2clr.files import atomic_write

FORMAT_VERSION = 1


class FeatureCache:
    """One folder for each `encoder`, of files that are written once, so writers need no lock.

    A video is known by its real path, size and time of change. What is lost is computed again.
    """

    def __init__(self, encoder: str) -> None:
        home = os.environ.get('XDG_CACHE_HOME') or '~/.cache'
        root = os.environ.get('MMVI2CLR_CACHE') or Path(home, 'mmvi2clr')
        self.folder = Path(root, 'image_features', encoder).expanduser()
        self._is_writable = True

    @staticmethod
    def key(path: str) -> str:
        """'' for a video that is missing."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return ''
        identity = f'{os.path.realpath(path)}\0{status.st_size}\0{status.st_mtime_ns}'
        return hashlib.sha256(os.fsencode(identity)).hexdigest()[:32]

    def read(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        wanted = set(keys) - {''}
        found: dict[str, np.ndarray] = {}
        for path in sorted(self.folder.glob('*.npz')):
            damage = (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile)
            with suppress(*damage), np.load(path) as file:
                hits = {key: row for row, key in enumerate(file['keys'].tolist()) if key in wanted}
                if hits and file['format_version'] == FORMAT_VERSION:
                    found.update(zip(hits, file['features'][list(hits.values())], strict=True))
                    wanted -= hits.keys()
        return found

    def write(self, features: dict[str, np.ndarray]) -> None:
        if not (features and self._is_writable):
            return
        keys, rows = np.array(list(features)), np.stack(list(features.values()))
        try:
            with atomic_write(self.folder / f'{uuid.uuid4().hex}.npz') as file:
                np.savez(file, format_version=FORMAT_VERSION, keys=keys, features=rows)
        except OSError as error:
            self._is_writable = False
            logging.getLogger('mmvi2clr').warning(
                f'Cannot write to {self.folder} ({error.strerror}), so the next run computes the '
                'image features again. Set MMVI2CLR_CACHE to another folder.'
            )
