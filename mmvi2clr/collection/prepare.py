"""Re-encoding a collection once, so that every epoch decodes it cheaply."""

import json
import os
from pathlib import Path

from mmvi2clr.collection.outcome import Outcome, process_all
from mmvi2clr.datasets.list_writing import entry_of, write_lines
from mmvi2clr.datasets.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.process import run
from mmvi2clr.video.segments import Segment, time_text
from mmvi2clr.video.writing import write_smaller

FORMAT_VERSION = 1


def prepare_videos(
    source: Videos,
    list_file: Path,
    reasons_file: Path,
    short_side: int,
    crf: int,
    num_workers: int | None,
    timeout: float,
) -> Outcome:
    """Writes the copies under `videos/`, beside `list_file`."""
    out = list_file.parent
    videos = source.replace(window=None, hop=None).read()  # the new list cuts the copies
    names = [_prepared_name(name) for name in videos.names()]
    _check_distinct(videos.names(), names)
    settings = {'root': os.path.realpath(videos.root), 'short_side': short_side, 'crf': crf}
    _claim(out, {'format_version': FORMAT_VERSION} | settings)

    def convert(index: int) -> list[tuple[str, str, str]]:
        address, label, recording = entry_of(videos, index)
        original = videos.path(index)
        target = os.path.abspath(out / 'videos' / names[index])
        # The copy takes its original's time last of all, which marks it as finished and current.
        time = _modified(original)
        if time is None or time != _modified(target):
            run(write_smaller, address, target, short_side, crf, timeout=timeout, decoder='pyav')
            os.utime(target, (time or 0, time or 0))
        parts = [Segment(target)]
        if source.window:
            hop = source.hop or source.window
            parts = Segment(target).windows(duration_of(target), source.window, hop)
        if not recording and address != original:
            recording = original  # a segment's copy no longer shows which file it was cut from
        return [(part.address, label, recording) for part in parts]

    return process_all(videos, convert, 'Preparing', list_file, reasons_file, num_workers)


def _modified(path: str) -> int | None:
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
