"""The videos in a folder, and the files that a list's names stand for."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from unicodedata import normalize
from urllib.parse import unquote

from mmvi2clr.video.base import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, extension
from mmvi2clr.video.images import frame_series, is_animated
from mmvi2clr.video.segments import FRAGMENT

_LITTER = ('.', '__MACOSX', '@eaDir', '$RECYCLE.BIN', 'lost+found')
_NAMED = 5
_real_folder = lru_cache(64)(os.path.realpath)
TRIMMED = re.compile(r'_\d{6}_\d{6}$')  # how Kinetics' tools name the seconds that they cut out
_EXTENSIONS = '|'.join(sorted(VIDEO_EXTENSIONS | IMAGE_EXTENSIONS))
FILE_NAME = re.compile(rf'.*\.(?i:{_EXTENSIONS})(?:#t=[-0-9:.npt]*(?:,[-0-9:.]+)?)?')
_OUTSIDE = re.compile(r'(\w+:|\.\.)?/')
# Label Studio's upload and ELAN's annotation file carry the id of their video.
_NAMED_AFTER_VIDEO = re.compile(r'^/data/upload/\d+/\w{8}-(.*)\.\w+$|^(?:.*/)?(.*)\.eaf$')


@lru_cache(256)
def warn_once(message: str, level: int = logging.WARNING) -> None:
    """One command may read a list several times."""
    logging.getLogger('mmvi2clr').log(level, message)


def address_under(root: str, name: str) -> str:
    if name.startswith('../'):  # From where `root` really is, as the system would go.
        return os.path.normpath(os.path.join(_real_folder(root), name))
    return name if name.startswith('/') else f'{root.rstrip("/")}/{name}'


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
    """Finds a list's names under `root`. With `by_id`, a name may lack its folder and extension."""

    def __init__(self, root: str, list_folder: str, by_id: bool = False) -> None:
        self.root = root
        self._starts = (root, list_folder)
        self.by_id = by_id
        self._is_folder = cache(os.path.isdir)
        self._ids: dict[str, str | None] = {}
        names = videos_in(root, tell=False) if by_id and os.path.isdir(root) else []
        for name in names:
            stem = os.path.splitext(name)[0]
            base = os.path.basename(stem)
            for key in {stem, base, TRIMMED.sub('', base), base.removeprefix('v_')}:
                self._ids[key] = None if key in self._ids else name  # A shared id finds neither.

    def is_elsewhere(self, name: str) -> bool:
        """Whether it is a URL, or a path out of the root to a folder that is not there."""
        if not _OUTSIDE.match(name):
            return False
        folder = os.path.dirname(name)
        return not any(self._is_folder(os.path.join(start, folder)) for start in self._starts)

    def find(self, name: str) -> str | None:
        """The name as it is on disk. A path from elsewhere is found by its longest tail."""
        path = re.sub(f'{FRAGMENT}$', '', name)
        slashed = path.replace('\\', '/')
        spellings = [path, slashed, normalize('NFC', slashed), normalize('NFD', slashed)]
        if self.is_elsewhere(slashed):
            tails = [slashed[gap.end() :] for gap in re.finditer(r'/|\?d=', slashed)]
            spellings += tails + [unquote(tail) for tail in tails]
        for spelling in filter(None, dict.fromkeys(spellings)):
            if os.path.exists(os.path.join(self.root, spelling)):
                return spelling + name[len(path) :]
        found = self._ids.get(_NAMED_AFTER_VIDEO.sub(r'\1\2', slashed))
        return found and found + name[len(path) :]

    def count_frames(self, name: str) -> int:
        """0 unless it is a folder of frames."""
        folder = os.path.join(self.root, name)
        series = frame_series(os.listdir(folder)) if os.path.isdir(folder) else {}
        return max(map(len, series.values()), default=0)

    def is_video(self, name: str) -> bool:
        path = re.sub(f'{FRAGMENT}$', '', self.find(name) or '')
        is_file = os.path.isfile(os.path.join(self.root, path))
        return is_file or (path != '' and self.count_frames(path) > 0)
