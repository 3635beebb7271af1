"""Re-encoding a collection once, so that every epoch decodes it cheaply."""

import json
import os
from pathlib import Path

from mmvi2clr.collection.shares import Share
from mmvi2clr.lists.videos import Videos
from mmvi2clr.lists.writing import entry_of, write_lines
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import path_from
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.identity import content_hash, mark_as_copy, original_of, short_hash
from mmvi2clr.video.process import run
from mmvi2clr.video.segments import Segment, time_text
from mmvi2clr.video.writing import write_smaller

FORMAT_VERSION = 2


class Preparation:
    """The copies of some videos under `out/videos`."""

    def __init__(self, source: Videos, out: Path, short_side: int, crf: int) -> None:
        self._source = source
        self._out = out
        self._settings = {'short_side': short_side, 'crf': crf}
        self.videos = source.replace(window=None, hop=None).read()  # the new list cuts the copies
        names = [_prepared_name(name) for name in self.videos.names()]
        _check_distinct(self.videos.names(), names)
        self.copies = [Path(os.path.abspath(out / 'videos' / name)) for name in names]
        _check_earlier(out, self.videos.root, self._settings)

    def claim_folder(self) -> None:
        file = self._out / 'prepared.json'
        if not file.exists():
            root = path_from(file, self.videos.root)
            record = {'format_version': FORMAT_VERSION, 'root': root, **self._settings}
            write_lines(file, [json.dumps(record)])

    def share(self, rank: int, ranks: int) -> Share:
        listed = [entry_of(self.videos, row) for row in range(len(self.videos))]
        windows = self._source.window, self._source.hop
        work = [FORMAT_VERSION, listed, windows, self.copies[0], ranks]
        return Share(self._out / '.shares' / short_hash(repr(work)), rank, ranks, len(listed))

    def is_done(self, row: int) -> bool:
        """A current copy has its original's time of change, and no other video's mark."""
        original, copy = self.videos.path(row), self.copies[row]
        time = _modified(original)
        if time is None or time != _modified(copy):
            return False
        return original_of(copy) in ('', content_hash(original))

    def encode(self, row: int, file: Path, timeout: float) -> None:
        time = _modified(self.videos.path(row)) or 0
        options = (str(file), self._settings['short_side'], self._settings['crf'])
        run(write_smaller, self.videos.address(row), *options, timeout=timeout)
        mark_as_copy(file, self.videos.path(row))
        os.utime(file, (time, time))

    def entries(self, row: int) -> list[tuple[str, str, str]]:
        """The address, label and source of the copy, or of each of its windows."""
        address, label, recording = entry_of(self.videos, row)
        if not recording and address != self.videos.path(row):
            recording = self.videos.path(row)  # a segment's copy no longer shows its file
        copy = Segment(str(self.copies[row]))
        window = self._source.window
        parts = [copy]
        if window:
            parts = copy.windows(duration_of(copy.path), window, self._source.hop or window)
        return [(part.address, label, recording) for part in parts]


def _modified(path: str | Path) -> int | None:
    try:
        return int(os.stat(path).st_mtime)
    except OSError:
        return None


def _prepared_name(name: str) -> str:
    """A relative name that cannot lead out of the output folder."""
    segment = Segment.at(name)
    if not segment.is_whole:
        times = f'{time_text(segment.start)}-{time_text(segment.end)}s'
        name = f'{segment.path.removesuffix(".mp4")}_{times}'
    parts = ['_up' if part == '..' else part for part in name.split('/') if part not in ('', '.')]
    name = '/'.join(parts)
    return name if name.endswith('.mp4') else f'{name}.mp4'


def _check_distinct(originals: list[str], names: list[str]) -> None:
    owners: dict[str, str] = {}
    for original, name in zip(originals, names, strict=True):
        if owners.setdefault(name, original) != original:
            raise InputError(f'{owners[name]} and {original} would both become {name}; rename one')


def _check_earlier(out: Path, root: str, settings: dict[str, int]) -> None:
    """Makes sure that `out` holds nothing but copies of these videos, prepared in just this way."""
    file = out / 'prepared.json'
    # In this order, since another rank may claim the folder meanwhile.
    is_in_use = any(not item.name.startswith('.') for item in out.glob('*'))
    if not file.exists():
        if is_in_use:
            raise InputError(f'{out} already holds other files; choose an empty folder')
        return
    try:
        earlier = dict(json.loads(file.read_bytes()))
        version = int(earlier['format_version'])
        earlier_root = out / earlier['root']
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f'{file} is damaged; prepare into an empty folder') from error
    require_known_format(file, version, FORMAT_VERSION)
    # A root that is gone has moved, and the times of change still tell which copies are current.
    if earlier_root.exists() and not earlier_root.samefile(root):
        raise InputError(f'{out} was prepared from {earlier_root}, not {root}; use another folder')
    for key, value in settings.items():
        if earlier.get(key) != value:
            raise InputError(
                f'{out} was prepared with {key} {earlier.get(key)}, not {value}; '
                'use the same, or another folder'
            )
