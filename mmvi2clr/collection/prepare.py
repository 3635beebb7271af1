"""Re-encoding a collection once, so that every epoch decodes it cheaply."""

import json
import os
from pathlib import Path
from typing import Any

from mmvi2clr.collection.outcome import Outcome, process_all
from mmvi2clr.datasets.list_writing import entry_of, write_lines
from mmvi2clr.datasets.lists import ListOptions, read_videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.segments import Segment, time_text
from mmvi2clr.video.writing import DEFAULT_CRF, DEFAULT_SHORT_SIDE, write_smaller

FORMAT_VERSION = 1


def prepare(
    collection: Path,
    out: Path,
    root: Path | None = None,
    short_side: int = DEFAULT_SHORT_SIDE,
    crf: int = DEFAULT_CRF,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    **listing: Any,
) -> Outcome:
    """Writes the videos under `out/videos`, and a list named after `collection`.

    A video that an earlier call finished is skipped, unless its original has changed since. A
    listed segment becomes a file of its own. Windows are not copied: the list cuts the copies.
    """
    if short_side < 2:
        raise InputError(f'the short side is {short_side}; give at least 2 pixels')
    if not 1 <= crf <= 51:
        raise InputError(f'the CRF is {crf}; give 1 (best) to 51 (smallest)')
    how = ListOptions(**listing)
    videos = read_videos(
        collection, root, path_column=how.path_column, label_column=how.label_column
    )
    if collection.is_dir() and out.resolve().is_relative_to(collection.resolve()):
        raise InputError(f'{out} is inside {collection}, which would then hold each video twice')
    names = [_prepared_name(name) for name in videos.names()]
    _check_distinct(videos.names(), names)
    settings = {'root': os.path.realpath(videos.root), 'short_side': short_side, 'crf': crf}
    _claim(out, {'format_version': FORMAT_VERSION} | settings)
    stem = 'videos' if collection.is_dir() else Path(Segment.at(str(collection)).path).stem
    if (out / f'{stem}.txt').resolve() == collection.resolve():
        raise InputError(f'{collection} would be overwritten; move it out of {out}')

    def convert(index: int) -> list[tuple[str, str, str]]:
        (address, label, origin), original = entry_of(videos, index), videos.path(index)
        target = os.path.abspath(out / 'videos' / names[index])
        # The copy takes its original's time last of all, which marks it as finished and current.
        time = _modified(original)
        if time is None or time != _modified(target):
            run(write_smaller, address, target, short_side, crf, timeout=timeout, decoder='pyav')
            os.utime(target, (time or 0, time or 0))
        parts = [Segment(target)]
        if how.window:
            parts = parts[0].windows(duration_of(target), how.window, how.hop or how.window)
        origin = origin or ('' if address == original else original)
        return [(part.address, label, origin) for part in parts]

    return process_all(
        videos, convert, 'Preparing', out / f'{stem}.txt', out / f'{stem}.bad.tsv', workers
    )


def _modified(path: str) -> int | None:
    try:
        return int(os.stat(path).st_mtime)
    except OSError:
        return None


def _prepared_name(name: str) -> str:
    """A relative name that cannot lead out of the output folder."""
    name, start, end = segment = Segment.at(name)
    if not segment.is_whole:
        name = f'{name.removesuffix(".mp4")}_{time_text(start)}-{time_text(end)}s'
    parts = ['_up' if part == '..' else part for part in name.split('/') if part not in ('', '.')]
    name = '/'.join(parts)
    return name if name.endswith('.mp4') else f'{name}.mp4'


def _check_distinct(originals: list[str], names: list[str]) -> None:
    owners: dict[str, str] = {}
    for original, name in zip(originals, names, strict=True):
        if owners.setdefault(name, original) != original:
            raise InputError(f'{owners[name]} and {original} would both become {name}; rename one')


def _claim(out: Path, settings: dict[str, object]) -> None:
    """Makes sure that `out` holds nothing but videos prepared in just this way."""
    file = out / 'prepared.json'
    if not file.exists():
        if any(not item.name.startswith('.') for item in out.glob('*')):
            raise InputError(f'{out} already holds other files; choose an empty folder')
        write_lines(file, [json.dumps(settings)])
        return
    try:
        earlier = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f'{file} is damaged; prepare into an empty folder') from error
    for key, value in settings.items():
        if earlier.get(key) != value:
            raise InputError(
                f'{out} was prepared with {key} {earlier.get(key)}, not {value}; '
                'use the same, or another folder'
            )
