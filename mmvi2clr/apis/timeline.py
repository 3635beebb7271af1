"""The twin of `mmvi2clr timeline`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.apis.inputs import Rows
from mmvi2clr.apis.outputs import Outputs, written_earlier
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.collection.timeline import Activity, find_activities
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.report.timeline import chapter_files, write_chapter_file, write_timeline
from mmvi2clr.utils.csv_files import write_table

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
        chapters = _chapters_in(folder, self.embeddings.paths.tolist())
        stale = written_earlier(folder, 'embeddings.npz')
        with Outputs([*_files_in(folder, chapters), *stale]) as outputs:
            self._write(outputs, Path(folder), chapters)
            for file in stale:
                self.embeddings.save(outputs.draft(file))

    def _write(self, outputs: Outputs, folder: Path, chapters: dict[str, Path]) -> None:
        spans: dict[str, list[tuple[float, float, int]]] = {}
        for video, start, end, cluster in self.activities:
            spans.setdefault(video, []).append((start, end, cluster))
        columns = {
            title: [getattr(activity, title) for activity in self.activities]
            for title in Activity._fields
        }
        write_table(outputs.draft(folder / 'timeline.csv'), columns)
        for video, stretches in spans.items():
            write_chapter_file(stretches, outputs.draft(chapters[video]))
        write_timeline(spans, outputs.draft(folder / 'timeline.html'), self.embeddings.skipped)


def timeline(
    model: 'Model | Embeddings | None',
    videos: VideosLike | None = None,
    *,
    output: str | Path | None = None,
    k: int | None = None,
    as_paper: bool = False,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Timeline:
    """Splits recordings into activities.

    Args:
        model: An encoder, as for `embed`. The embeddings of windows, or their .npz file, stand in
            for both the encoder and the videos.
        videos: The recordings. They are cut into windows of 2 s, unless a `Videos` has a `window`.
        output: A folder for the files of `Timeline.save`, and for embeddings.npz.
        k: The number of activities in all recordings. By default it is estimated.
        as_paper: Splits each recording by temporally weighted FINCH (Sarfraz et al., CVPR 2021).
        num_clips, num_workers, config: As for `embed`.

    Example:
        >>> timeline('run', 'recordings', output='timeline', k=4).activities[0]
        Activity(video='/data/recordings/monday.mp4', start=0.0, end=4.0, cluster=0)
    """
    videos = None if videos is None else Videos.of(videos)
    rows = Rows(model, videos, config, default_window=_WINDOW)
    rows.require_enough_for(k)
    chapters = {} if output is None else _chapters_in(output, rows.paths)
    files = [] if output is None else _files_in(output, chapters)
    stored = None if output is None else rows.file_in(output)
    with Outputs([*files, stored], inputs=[model, videos]) as outputs:
        embeddings = rows.embeddings(num_clips, num_workers)
        result = Timeline(embeddings, *find_activities(embeddings, k, as_paper))
        if output is not None:
            result._write(outputs, Path(output), chapters)
        if stored:
            embeddings.save(outputs.draft(stored))
    return result


def _chapters_in(folder: str | Path, recordings: Iterable[str]) -> dict[str, Path]:
    names = chapter_files(sorted(set(recordings)))
    return {recording: Path(folder, name) for recording, name in names.items()}


def _files_in(folder: str | Path, chapters: dict[str, Path]) -> list[Path]:
    """With the chapters of an earlier run's recordings, which are then removed."""
    files = [Path(folder, 'timeline.csv'), Path(folder, 'timeline.html')]
    return [*files, *chapters.values(), *written_earlier(folder, '*.vtt')]
