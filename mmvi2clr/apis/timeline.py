"""Splitting recordings into their activities, without labels."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from mmvi2clr.clustering.duplicates import narrowed
from mmvi2clr.clustering.temporal import activities_across
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.report.timeline import write_chapters, write_strips
from mmvi2clr.utils.csv_files import write_table
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import all_or_none
from mmvi2clr.video.segments import Segment


class Activity(NamedTuple):
    video: str
    start: float
    end: float
    cluster: int


@dataclass(frozen=True)
class Timeline:
    """`activities` are by recording and in time. `clusters` are by row of `embeddings`."""

    embeddings: Embeddings
    clusters: np.ndarray
    activities: list[Activity]

    def save(self, folder: str | Path) -> None:
        """Writes timeline.csv, timeline.html and a .vtt for each recording: all, or none."""
        by_video = groupby(self.activities, lambda activity: activity.video)
        spans = {video: [each[1:] for each in same] for video, same in by_video}
        with all_or_none(Path(folder)) as staging:
            columns = zip(*self.activities, strict=True)
            write_table(staging / 'timeline.csv', dict(zip(Activity._fields, columns, strict=True)))
            write_chapters(spans, staging)
            write_strips(spans, staging / 'timeline.html', self.embeddings.skipped)


def timeline(embeddings: Embeddings, *, k: int | None = None) -> Timeline:
    """Of windows from `embed(..., window=S)`. `k` is the number of activities in all recordings."""
    if not np.isfinite(embeddings.ends).all():
        raise InputError('A timeline needs windows. Embed the recordings with --window SECONDS.')
    segments = embeddings.segments
    in_time = sorted(set(zip(segments, range(len(segments)), strict=True)))
    if k is not None and not 1 <= k <= len(segments):
        raise InputError(f'{len(segments)} readable windows cannot make {k} clusters.')
    recordings = [
        torch.tensor([row for _, row in same]) for _, same in groupby(in_time, lambda x: x[0].path)
    ]
    middles = torch.from_numpy((embeddings.starts + embeddings.ends) / 2)
    # Standardised over a few recordings, their longest activity would be mere noise.
    features = narrowed(torch.from_numpy(embeddings.joint))
    clusters = activities_across(features, middles, recordings, k).numpy()
    activities = [
        activity
        for rows in recordings
        for activity in _joined([segments[row] for row in rows.tolist()], clusters[rows.numpy()])
    ]
    return Timeline(embeddings, clusters, activities)


def _joined(windows: list[Segment], clusters: np.ndarray) -> list[Activity]:
    """Neighbours meet half-way. A gap wider than the usual one, as of a lost window, stays."""
    gaps = [later.start - earlier.end for earlier, later in zip(windows, windows[1:], strict=False)]
    widest = max(0, float(np.median(gaps or 0))) + 1e-3
    found = [Activity(*windows[0], int(clusters[0]))]
    for window, cluster, gap in zip(windows[1:], clusters[1:].tolist(), gaps, strict=True):
        last = found[-1]
        if gap > widest:
            found.append(Activity(*window, cluster))
        elif cluster == last.cluster:
            found[-1] = last._replace(end=max(last.end, window.end))
        elif last.start < (border := round(window.start - gap / 2, 6)) < window.end:
            found[-1:] = (
                last._replace(end=border),
                Activity(window.path, border, window.end, cluster),
            )
    return found
