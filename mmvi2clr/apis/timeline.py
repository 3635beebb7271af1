"""The twin of `mmvi2clr timeline`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.apis.inputs import load_or_embed
from mmvi2clr.collection.embeddings import Embeddings, is_stored
from mmvi2clr.collection.timeline import Activity, find_activities
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.report.timeline import write_chapters, write_strips
from mmvi2clr.utils.csv_files import write_table
from mmvi2clr.utils.files import all_or_none, check_writable

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model

_WINDOW = 2.0


@dataclass(frozen=True)
class Timeline:
    """The activities that `timeline` found.

    Args:
        embeddings: The N windows.
        clusters: (N,) the cluster of each window.
        activities: Each stretch's `video`, `start`, `end` and `cluster`, by recording and in time.

    Example:
        >>> timeline('windows.npz', k=4).save('timeline')
    """

    embeddings: Embeddings
    clusters: np.ndarray
    activities: list[Activity]

    def save(self, folder: str | Path) -> None:
        """Writes timeline.csv, timeline.html and a .vtt for each recording: all, or none."""
        spans: dict[str, list[tuple[float, float, int]]] = {}
        for video, start, end, cluster in self.activities:
            spans.setdefault(video, []).append((start, end, cluster))
        columns = {
            title: [getattr(activity, title) for activity in self.activities]
            for title in Activity._fields
        }
        with all_or_none(Path(folder)) as staging:
            write_table(staging / 'timeline.csv', columns)
            write_chapters(spans, staging)
            write_strips(spans, staging / 'timeline.html', self.embeddings.skipped)


def timeline(
    model: 'Model | Embeddings | None',
    videos: VideosLike | None = None,
    *,
    output: str | Path | None = None,
    k: int | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Timeline:
    """Splits recordings into activities, by temporally weighted FINCH (Sarfraz et al., CVPR 2021).

    Args:
        model: An encoder, as for `embed`. The embeddings of windows, or their .npz file, stand in
            for both the encoder and the videos.
        videos: The recordings. They are cut into windows of 2 s, unless a `Videos` has a `window`.
        output: A folder for the files of `Timeline.save`, and for embeddings.npz.
        k: The number of activities in all recordings. By default it is estimated.
        num_clips, num_workers, config: As for `embed`.

    Example:
        >>> timeline('run', 'recordings', output='timeline', k=4).activities[0]
        Activity(video='/data/recordings/monday.mp4', start=0.0, end=4.0, cluster=0)
    """
    named = [] if videos is None else [path for path, _ in Videos.of(videos).named_paths()]
    are_stored = all(map(is_stored, named))
    if output is not None:
        check_writable(Path(output, 'timeline.csv'), named)
        if not are_stored:
            check_writable(Path(output, 'embeddings.npz'), named)
    embeddings = load_or_embed(
        model,
        videos,
        num_clusters=k,
        default_window=_WINDOW,
        num_clips=num_clips,
        num_workers=num_workers,
        config=config,
    )
    result = Timeline(embeddings, *find_activities(embeddings, k))
    if output is not None:
        with all_or_none(Path(output)) as staging:
            result.save(staging)
            if not are_stored:
                embeddings.save(staging / 'embeddings.npz')  # for `search`, or another k
    return result
