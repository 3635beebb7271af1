"""The videos in a folder, and the files that a list's names stand for."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from unicodedata import normalize
from urllib.parse import unquote

from mmvi2clr.utils.errors import InputError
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
    """Finds a list's names under `root`.

    With `by_id`, a name may lack its extension and its folder. With `may_search`, a path that
    leads nowhere is looked for under `root`, and `moved` has those that `locate` found so.
    """

    def __init__(
        self, root: str, list_folder: str, by_id: bool = False, may_search: bool = False
    ) -> None:
        self.root = root
        self.by_id = by_id
        self.may_search = may_search
        self.moved: dict[str, str] = {}
        self._listed_as: dict[str, str] = {}
        self._starts = (root, list_folder)
        self._is_folder = cache(os.path.isdir)

    @cached_property
    def videos(self) -> list[str]:
        return videos_in(self.root, tell=False) if os.path.isdir(self.root) else []

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.videos if self.by_id else ():
            stem = os.path.splitext(name)[0]
            base = os.path.basename(stem)
            keys = {stem, base, TRIMMED.sub('', base), base.removeprefix('v_')}
            for key in keys | {os.path.basename(name)} if self.may_search else keys:
                names[key].append(name)
        return names

    def is_elsewhere(self, name: str) -> bool:
        """Whether it is a URL, or a path out of the root to a folder that is not there."""
        if not _OUTSIDE.match(name):
            return False
        folder = os.path.dirname(name)
        return not any(self._is_folder(os.path.join(start, folder)) for start in self._starts)

    def find(self, name: str) -> str | None:
        """The name as it is on disk, unless it stands for no file, or for several."""
        names = self._candidates(name)
        return names[0] if len(names) == 1 else None

    def locate(self, name: str, where: object) -> str | None:
        """`find` for a row of a list. It refuses a guess that may give it another's video."""
        names = self._candidates(name)
        if len(names) > 1:
            raise InputError(f'{where}: {name} may be {" or ".join(names[:_NAMED])}; give its path')
        listed, found = (re.sub(f'{FRAGMENT}$', '', each) for each in (name, ''.join(names)))
        listed = normalize('NFC', listed.replace('\\', '/'))
        if found and FILE_NAME.fullmatch(listed) and listed != normalize('NFC', found):
            self.moved[listed] = found
            other = self._listed_as.setdefault(found, listed)
            if other.split('/')[-2:] != listed.split('/')[-2:] and '/' in other and '/' in listed:
                raise InputError(
                    f'{where}: {other} and {listed} would both be {found}; give a folder that '
                    'holds both with --video-root'
                )
        return ''.join(names) or None

    def _candidates(self, name: str) -> list[str]:
        """A path from elsewhere is found by its longest tail."""
        path = re.sub(f'{FRAGMENT}$', '', name)
        slashed = path.replace('\\', '/')
        spellings = [path, slashed, normalize('NFC', slashed), normalize('NFD', slashed)]
        if self.may_search and self.is_elsewhere(slashed):
            tails = [slashed[gap.end() :] for gap in re.finditer('/', slashed)]
            spellings += tails + [unquote(tail) for tail in tails]
        for spelling in filter(None, dict.fromkeys(spellings)):
            if os.path.exists(os.path.join(self.root, spelling)):
                return [spelling + name[len(path) :]]
        return [each + name[len(path) :] for each in self._by_id.get(slashed, [])]

    def count_frames(self, name: str) -> int:
        """0 unless it is a folder of frames."""
        folder = os.path.join(self.root, name)
        series = frame_series(os.listdir(folder)) if os.path.isdir(folder) else {}
        return max(map(len, series.values()), default=0)

    def is_video(self, name: str) -> bool:
        path = re.sub(f'{FRAGMENT}$', '', self.find(name) or '')
        is_file = os.path.isfile(os.path.join(self.root, path))
        return is_file or (path != '' and self.count_frames(path) > 0)
