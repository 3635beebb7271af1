"""The Python API of `mmvi2clr timeline`."""

import csv
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr.apis.inputs import open_classifier, open_collection, open_videos
from mmvi2clr.apis.outputs import Outputs, written_earlier
from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.events import DEFAULT_WINDOW, name_stored, name_windows, windows_for
from mmvi2clr.collection.predictions import novelty_columns
from mmvi2clr.collection.timeline import Activity, find_activities
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.csv_files import write_table
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.sequence import NOTHING, Event
from mmvi2clr.report.timeline import Stretch, chapter_files, write_chapter_file, write_timeline
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Timeline:
    """The activities that `timeline` found.

    Args:
        embeddings: The N windows.
        clusters: (N,) the cluster of each window.
        activities: Each stretch's `video`, `start`, `end` and `cluster`, by recording and in time.
    """

    embeddings: Embeddings
    clusters: np.ndarray
    activities: list[Activity]

    def save(self, folder: str | Path) -> None:
        """Writes timeline.csv, timeline.html and a .vtt for each recording: all, or none."""
        stale = written_earlier(folder, 'embeddings.npz')
        files = _Files(folder, self.embeddings.paths.tolist())
        with Outputs('timeline', [*files.paths, *stale]) as outputs:
            files.write(outputs, self)
            for file in stale:
                self.embeddings.save(outputs.draft(file))


@dataclass(frozen=True)
class Events:
    """The events that `timeline` named with a classifier.

    Args:
        events: Each one's `video`, `start`, `end`, `label` and `confidence`, by recording and in
            time. The class 'nothing' is left out, unless it is `unlike`: its label is then ''.
        durations: The seconds of each recording.
        skipped: The reason for each unreadable window or file, by its address.
        novelty: How far each event lies from the labelled videos. Above 1, it is unlike them.
    """

    events: list[Event]
    durations: dict[str, float]
    skipped: dict[str, str]
    novelty: list[float] = field(default_factory=list)

    @property
    def unlike(self) -> list[int]:
        """The numbers of the events that are unlike the labelled videos, and so only guesses."""
        return [number for number, each in enumerate(self.novelty) if each > 1]

    def save(self, folder: str | Path) -> None:
        """Writes timeline.csv, timeline.html and a .vtt for each recording: all, or none."""
        files = _Files(folder, self.durations)
        with Outputs('timeline', files.paths) as outputs:
            files.write(outputs, self)


def timeline(
    model: Any,
    videos: VideosLike | Embeddings | None = None,
    *,
    output: str | Path | None = None,
    k: int | None = None,
    as_paper: bool = False,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Timeline | Events:
    """Names the `Events` of recordings with a classifier, or splits them into a `Timeline` without.

    Args:
        model: A classifier from `fit`, or an encoder as for `embed`. The embeddings of windows, or
            their .npz file, stand in for both the encoder and the videos.
        videos: The recordings. They are cut into windows of 2 s, unless a `Videos` has a `window`
            or the classifier has.
        output: A folder for the files of `Timeline.save`, and an encoder's embeddings.npz.
        k: The number of activities in all recordings. By default it is estimated.
        as_paper: Splits each recording by temporally weighted FINCH (Sarfraz et al., CVPR 2021).
        num_clips, num_workers, config: As for `embed`.
    """
    if videos is not None and not isinstance(videos, Embeddings):
        videos = Videos.of(videos)
    classifier = open_classifier(model, config)
    if isinstance(classifier, Classifier):
        if videos is None:
            raise InputError('Name the recordings, after the classifier.')
        if k is not None or as_paper:
            raise InputError('A classifier has its own classes. Leave out -k and --as-paper.')
        return _name_events(classifier, open_videos(videos), output, num_workers)
    if classifier is not None:
        raise InputError(
            'A fine-tuned video encoder alone cannot name events. Make a classifier with '
            '`mmvi2clr fit`, or label each window with `mmvi2clr predict --window`.'
        )

    rows = open_collection(model, videos, config, num_clips, num_workers, DEFAULT_WINDOW)
    rows.require_enough_for(k)
    files = None if output is None else _Files(output, rows.paths)
    stored = None if output is None else rows.file_in(output)
    with Outputs(
        'timeline', [*files.paths, stored] if files else [], inputs=[model, videos]
    ) as outputs:
        embeddings = rows.embeddings()
        result = Timeline(embeddings, *find_activities(embeddings, k, as_paper))
        if files:
            files.write(outputs, result)
        if stored:
            embeddings.save(outputs.draft(stored))
    return result


def _name_events(
    classifier: Classifier,
    videos: Any,
    output: str | Path | None,
    num_workers: int | None,
) -> Events:
    if isinstance(videos, Embeddings):
        recordings = videos.paths.tolist()
        name = partial(name_stored, classifier, videos)
    else:
        videos = windows_for(classifier, videos)
        windows = videos.read()
        recordings = list(map(windows.path, range(len(windows))))
        name = partial(name_windows, classifier, windows, videos.hop or 0, num_workers)
    files = None if output is None else _Files(output, recordings)
    with Outputs(
        'timeline', files.paths if files else [], inputs=[classifier.origin, videos]
    ) as outputs:
        named = name()
        result = Events([], named.durations, named.skipped)
        for event, novelty in zip(named.stretches, named.novelty, strict=True):
            if event.label != NOTHING or novelty > 1:
                result.events.append(event._replace(label='') if event.label == NOTHING else event)
                if classifier.detector:
                    result.novelty.append(novelty)
        if files:
            files.write(outputs, result)
    return result


class _Files:
    """The table, the page and the chapters in a folder that has no other recording's results."""

    def __init__(self, folder: str | Path, recordings: Iterable[str]) -> None:
        names = chapter_files(sorted(set(recordings)))
        self.chapters = {video: Path(folder, name) for video, name in names.items()}
        self.table = Path(folder, 'timeline.csv')
        self.page = Path(folder, 'timeline.html')
        self.paths = [self.table, self.page, *self.chapters.values()]
        others = [path.name for path in written_earlier(folder, '*.vtt') if path not in self.paths]
        if written_earlier(folder, self.table.name):  # Two folders may each have a cam.mp4.
            with self.table.open(encoding='utf-8-sig', errors='surrogateescape') as file:
                listed = {
                    os.path.realpath(Path(folder, row['video'])) for row in csv.DictReader(file)
                }
            others += sorted(filter(os.path.exists, listed - set(map(os.path.realpath, names))))
        if others:
            raise InputError(
                f'{folder} holds results for other recordings, such as {others[0]}. Name those '
                'too, or write to another folder.'
            )

    def write(self, outputs: Outputs, result: Timeline | Events) -> None:
        if isinstance(result, Timeline):
            rows: list[Any] = result.activities
            columns = {title: [getattr(row, title) for row in rows] for title in Activity._fields}
            skipped, durations, unlike = result.embeddings.skipped, None, set()
        else:
            rows = result.events
            skipped, durations, unlike = result.skipped, result.durations, set(result.unlike)
            columns = {title: [getattr(row, title) for row in rows] for title in Event._fields}
            columns['confirmed'] = [''] * len(rows)
            if result.novelty:
                columns |= novelty_columns(result.novelty, unlike)
        write_table(outputs.draft(self.table), columns)
        spans: dict[str, list[Stretch]] = {video: [] for video in durations or {}}
        for number, row in enumerate(rows):
            fields = row._asdict() | {'is_unlike': number in unlike}
            spans.setdefault(fields.pop('video'), []).append(Stretch(**fields))
        for video, stretches in spans.items():
            write_chapter_file(stretches, outputs.draft(self.chapters[video]))
        write_timeline(spans, outputs.draft(self.page), skipped, durations=durations)
