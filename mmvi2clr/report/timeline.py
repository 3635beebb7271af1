"""A timeline as chapter files and as a page."""

import hashlib
import html
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from mmvi2clr.report.listing import locate, split_root, video_keys
from mmvi2clr.report.page import write_page
from mmvi2clr.report.previews import previews
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.segments import Segment

_MOST_PREVIEWS = 1000
_PREVIEW_SECONDS = 2.0


class Stretch(NamedTuple):
    """Some seconds of a recording, with their cluster, or with the name that a classifier gave."""

    start: float
    end: float
    cluster: int | None = None
    label: str = ''
    confidence: float | None = None
    is_unlike: bool = False  # the videos that the classifier was fitted on


Spans = Mapping[str, Sequence[tuple]]
"""For each recording's path, its stretches in order, as the fields of `Stretch`."""


def chapter_files(paths: Iterable[str]) -> dict[str, str]:
    """The name of each recording's WebVTT file, by which a player beside it finds it."""
    names = {}
    taken = set()
    for path in paths:
        name = stem = Path(path).stem
        numbers = count(2)
        while name.casefold() in taken:
            name = f'{stem}_{next(numbers)}'
        taken.add(name.casefold())
        names[path] = f'{name}.vtt'
    return names


def write_chapter_file(stretches: Sequence[tuple], output: Path) -> None:
    cues = ['WEBVTT\n']
    for number, fields in enumerate(stretches, 1):
        start, end, cluster, label, _, is_unlike = Stretch(*fields)
        title = 'Unlike the labelled videos' if is_unlike else label or f'Cluster {cluster}'
        title = html.escape(' '.join(title.split()), quote=False)
        cues.append(f'{number}\n{_clock(start)} --> {_clock(end)}\n{title}\n')
    with atomic_write(output) as file:
        file.write('\n'.join(cues).encode(errors='replace'))


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f'{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}'


def write_timeline(
    spans: Spans,
    output: Path,
    skipped: Mapping[str, str],
    *,
    durations: Mapping[str, float] | None = None,
) -> None:
    """A recording lasts as long as `durations` say, or else until its last stretch ends."""
    stretches = {path: [Stretch(*fields) for fields in each] for path, each in spans.items()}
    root, names = split_root(list(spans))
    keys = video_keys([root + name for name in names])
    recordings: dict[str, dict[str, Any]] = {}
    for path, name, key in zip(spans, names, keys, strict=True):
        found = _without_gaps(stretches[path], (durations or {}).get(path, 0))
        digest = hashlib.sha256(repr(found).encode()).hexdigest()[:16]
        recordings[path] = dict(name=name, key=key, found=found, digest=digest, previews=[])

    moments = _moments(stretches)
    pictures = previews([segment.address for segment, _ in moments])
    for ((path, start, end), cluster), picture in zip(moments, pictures, strict=True):
        preview = {'time': (start + end) / 2, 'cluster': cluster, **picture}
        recordings[path]['previews'].append(preview)
    clusters = {each.cluster for found in stretches.values() for each in found}
    data = {
        'recordings': list(recordings.values()),
        'clusters': 1 + max((each for each in clusters if each is not None), default=-1),
        'root': locate(root, names[0], output),
    }
    write_page('timeline.html', output, data, skipped)


def _without_gaps(stretches: list[Stretch], duration: float) -> list[Stretch]:
    """With an empty stretch in each gap, so that every border can be moved."""
    covering = []
    now = 0.0
    for stretch in stretches:
        start = max(now, round(float(stretch.start), 3))
        end = round(float(stretch.end), 3)
        if end <= start:
            continue
        if start > now:
            covering.append(Stretch(now, start))
        confidence = None if stretch.confidence is None else round(float(stretch.confidence), 3)
        is_unlike = bool(stretch.is_unlike)
        label = '' if is_unlike else stretch.label
        covering.append(Stretch(start, end, stretch.cluster, label, confidence, is_unlike))
        now = end
    if round(duration, 3) > now or not covering:
        covering.append(Stretch(now, round(float(duration), 3) or _PREVIEW_SECONDS))
    return covering


def _moments(stretches: Mapping[str, list[Stretch]]) -> list[tuple[Segment, int | None]]:
    """What to preview, with its cluster: a moment of each stretch, and more of the long ones."""
    parts = [(path, each) for path, found in stretches.items() for each in found]
    parts = sorted(parts, key=lambda part: part[1].start - part[1].end)[:_MOST_PREVIEWS]
    total = sum(stretch.end - stretch.start for _, stretch in parts)
    step = max(2 * _PREVIEW_SECONDS, total / max(1, _MOST_PREVIEWS - len(parts)))
    half = _PREVIEW_SECONDS / 2
    moments = []
    for path, (start, end, cluster, *_) in parts:
        number = max(1, int((end - start) / step))
        for index in range(number):
            middle = start + (index + 0.5) * (end - start) / number
            segment = Segment(path, max(start, middle - half), min(end, middle + half))
            moments.append((segment, cluster))
    return sorted(moments, key=lambda moment: moment[0])
