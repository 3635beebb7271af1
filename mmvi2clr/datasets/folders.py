"""The videos in a folder, and the files that a list's names stand for."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from mmvi2clr.video.base import VIDEO_EXTENSIONS, extension
from mmvi2clr.video.images import frame_series, is_animated
from mmvi2clr.video.segments import FRAGMENT

_LITTER = ('.', '__MACOSX', '@eaDir', '$RECYCLE.BIN', 'lost+found')
_NAMED = 5
TRIMMED = re.compile(r'_\d{6}_\d{6}$')  # how Kinetics' tools name the seconds that they cut out


@lru_cache(256)
def warn_once(message: str) -> None:
    """One command may read a list several times."""
    logging.getLogger('mmvi2clr').warning(message)


def videos_in(folder: str, tell: bool = True) -> list[str]:
    """Video files, animations and folders of frames, as sorted relative names."""
    passed: Counter[str] = Counter()
    faults: list[str] = []
    names = sorted(_walk(folder, '', frozenset(), passed, faults))
    if passed and tell:
        kinds = ', '.join(f'{count} {kind}' for kind, count in passed.most_common())
        warn_once(f'{folder}: passed over {passed.total()} files that are not videos: {kinds}.')
    if faults and tell:
        warn_once(f'{folder}: could not enter {len(faults)}: {"; ".join(faults[:_NAMED])}.')
    return names


def _walk(
    folder: str, prefix: str, ancestors: frozenset[str], passed: Counter[str], faults: list[str]
) -> Iterator[str]:
    """Links are followed, but not in circles."""
    if (real := os.path.realpath(folder)) in ancestors:
        return
    names: list[str] = []
    others = []
    with os.scandir(folder) as listing:
        items = [item for item in listing if not item.name.startswith(_LITTER)]
    for item in items:
        is_video = extension(item.name) in VIDEO_EXTENSIONS  # a broken one is named when read
        try:
            if item.is_symlink() and not is_video:
                item.stat()
            if os.path.isdir(item):
                names += _walk(
                    item.path, f'{prefix}{item.name}/', ancestors | {real}, passed, faults
                )
            elif is_video:
                names.append(prefix + item.name)
            else:
                others.append(item.name)
        except OSError as error:
            faults.append(f'{prefix}{item.name} ({error.strerror})')
    frames = max(frame_series(others).values(), key=len, default=[])
    if prefix and not names and len(frames) > 1 and not is_animated(f'{folder}/{frames[0][1]}'):
        yield prefix[:-1]
        return
    yield from names
    for name in others:
        if extension(name) in ('webp', 'png', 'tif', 'tiff') and is_animated(f'{folder}/{name}'):
            yield prefix + name
        else:
            passed[f'.{extension(name)}' if '.' in name else 'without an extension'] += 1


class Finder:
    """Finds a list's names under `root`: as they are, with Windows' slashes, and perhaps as ids."""

    def __init__(self, root: str, by_id: bool) -> None:
        self.root = root
        self._ids: dict[str, str | None] = {}
        for name in videos_in(root, tell=False) if by_id and os.path.isdir(root) else ():
            stem = os.path.splitext(name)[0]
            for key in {stem, os.path.basename(stem), os.path.basename(TRIMMED.sub('', stem))}:
                self._ids[key] = None if key in self._ids else name  # shared, it finds neither

    def find(self, name: str) -> str | None:
        path = re.sub(f'{FRAGMENT}$', '', name)
        for each in (path, path.replace('\\', '/')) if path else ():
            if (
                found := self._ids.get(each)
                or os.path.exists(os.path.join(self.root, each))
                and each
            ):
                return found + name[len(path) :]
        return None

    def count_frames(self, name: str) -> int:
        """0 unless it is a folder of frames."""
        try:
            series = frame_series(os.listdir(os.path.join(self.root, self.find(name) or '\0')))
        except (OSError, ValueError):
            return 0
        return max(map(len, series.values()), default=0)

    def is_video(self, name: str) -> bool:
        path = re.sub(f'{FRAGMENT}$', '', self.find(name) or '')
        return os.path.isfile(os.path.join(self.root, path)) or self.count_frames(path) > 0
