"""A timeline as chapter files and as a page."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from mmvi2clr.report.gallery import MAX_VIDEOS
from mmvi2clr.report.page import write_page
from mmvi2clr.report.previews import previews
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.segments import Segment

Spans = Mapping[str, Sequence[tuple[float, float, int]]]
"""For each recording, its activities' starts, ends and clusters, in order."""

_PREVIEW_SECONDS = 2.0


def write_chapters(spans: Spans, folder: Path) -> None:
    """A WebVTT file for each recording, named so that a player beside it finds it."""
    taken: Counter[str] = Counter()
    for path, activities in spans.items():
        name = stem = Path(path).stem
        while taken[name.casefold()]:
            taken[stem.casefold()] += 1
            name = f'{stem}_{taken[stem.casefold()]}'
        taken[name.casefold()] += 1
        cues = [
            f'{number}\n{_clock(start)} --> {_clock(end)}\nCluster {cluster}\n'
            for number, (start, end, cluster) in enumerate(activities, 1)
        ]
        with atomic_write(folder / f'{name}.vtt') as file:
            file.write('\n'.join(['WEBVTT\n', *cues]).encode())


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f'{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}'


def write_strips(spans: Spans, output: Path, skipped: dict[str, str]) -> None:
    moments = _moments(spans)
    pictures = previews([moment.address for moment in moments])
    root = ''.join(os.path.commonprefix(list(spans)).rpartition(os.sep)[:2])
    recordings: dict[str, dict] = {
        path: {
            'name': path.removeprefix(root),
            'url': f'file://{quote(os.fsencode(os.path.abspath(path)))}',
            'activities': activities,
            'previews': [],
        }
        for path, activities in spans.items()
    }
    for (path, start, end), picture in zip(moments, pictures, strict=True):
        recordings[path]['previews'].append({'time': (start + end) / 2, **picture})
    clusters = 1 + max(cluster for activities in spans.values() for _, _, cluster in activities)
    data = {'recordings': list(recordings.values()), 'clusters': clusters}
    write_page('timeline.html', output, Path(root).name or 'Recordings', data, skipped)


def _moments(spans: Spans) -> list[Segment]:
    """One in each activity, and more in the long ones, as far as the page has room."""
    parts = [Segment(path, *each[:2]) for path, activities in spans.items() for each in activities]
    parts = sorted(parts, key=lambda part: part.start - part.end)[:MAX_VIDEOS]
    total = sum(part.end - part.start for part in parts)
    step = max(2 * _PREVIEW_SECONDS, total / max(1, MAX_VIDEOS - len(parts)))
    moments = []
    for path, start, end in sorted(parts):
        count = max(1, int((end - start) / step))
        for middle in (start + (np.arange(count) + 0.5) * (end - start) / count).tolist():
            half = _PREVIEW_SECONDS / 2
            moments.append(Segment(path, max(start, middle - half), min(end, middle + half)))
    return moments
