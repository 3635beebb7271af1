"""Naming the events of recordings with a classifier, and scoring them against labelled ones."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import hop_of
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.sequence import NOTHING, Event, SequenceModel, runs_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment, columns_of

DEFAULT_WINDOW = 2.0
_WINDOWS_AT_ONCE = 4096

logger = logging.getLogger('mmvi2clr')


class Named(NamedTuple):
    """All stretches, with those of `NOTHING`; each recording's seconds; and what is unreadable."""

    stretches: list[Event]
    durations: dict[str, float]
    skipped: dict[str, str]


def windows_for(classifier: Classifier, videos: Videos) -> Videos:
    """The recordings, cut as the classifier needs them."""
    if classifier.sequence is None:
        window = videos.window or classifier.window or DEFAULT_WINDOW
        return videos.replace(window=window, hop=videos.hop or window / 2)
    if videos.window not in (None, classifier.window) or videos.hop not in (None, classifier.hop):
        raise InputError(
            f'{classifier.origin}: counts time in windows of {classifier.window:g} s, one every '
            f'{classifier.hop:g} s. Leave out --window and --hop, or give them to `fit`.'
        )
    return videos.replace(window=classifier.window, hop=classifier.hop)


def whole_recordings(paths: Iterable[str]) -> Videos:
    return Videos(dict.fromkeys(paths))


def name_stored(classifier: Classifier, embeddings: Embeddings) -> Named:
    classifier.embed(embeddings)  # refuses another network's
    hop = hop_of(embeddings)
    if classifier.sequence and hop != classifier.hop:
        raise InputError(
            f'{classifier.origin}: takes a window every {classifier.hop:g} s, and these features '
            f'have one every {hop:g} s. Embed the recordings with that --hop.'
        )
    scores = classifier.probe.scores(embeddings.video, embeddings.image)
    columns = {name: getattr(embeddings, name) for name in ('paths', 'starts', 'ends')}
    return _named(classifier, columns, scores, hop, embeddings.skipped)


def name_windows(
    classifier: Classifier, windows: VideoList, hop: float, num_workers: int | None = None
) -> Named:
    """Of each window, only its times and its scores stay in memory."""
    addresses = windows.addresses()
    scores = np.zeros((len(addresses), len(classifier.classes)))
    skipped = {}
    for row, result in enumerate(_scores_of(classifier, addresses, num_workers)):
        if isinstance(result, str):
            logger.warning(f'Skipping {addresses[row]}: {result}')
            skipped[addresses[row]] = result
        else:
            scores[row] = result
    rows = [row for row, address in enumerate(addresses) if address not in skipped]
    if not rows:
        raise InputError(f'{windows.origin}: no recording can be read.')
    columns = columns_of(addresses[row] for row in rows)
    return _named(classifier, columns, scores[rows], hop, skipped)


def _scores_of(
    classifier: Classifier, addresses: Sequence[str], num_workers: int | None
) -> Iterator[np.ndarray | str]:
    """Each window's scores, or why it is unreadable. The cache lets a stopped run go on."""
    encoder = classifier.encoder.using(classifier.num_clips, num_workers)
    for first in range(0, len(addresses), _WINDOWS_AT_ONCE):
        some = addresses[first : first + _WINDOWS_AT_ONCE]
        features, errors = encoder.features(some)
        scores = classifier.probe.scores(features['video'], features['image'])
        del features
        for row in range(len(some)):
            yield errors.get(row, scores[row])


def _named(
    classifier: Classifier,
    columns: Mapping[str, np.ndarray],
    scores: np.ndarray,
    hop: float,
    skipped: dict[str, str],
) -> Named:
    model = classifier.sequence or SequenceModel.for_clips(classifier.probe.cuts)
    stretches = []
    durations = {}
    for run in runs_of(columns['paths'], columns['starts'], columns['ends'], hop):
        stretches += model.events(run, model.logits(scores[run.rows]), classifier.classes)
        durations[run.video] = float(run.borders[-1])
    return Named(stretches, durations, skipped)


def labelled_stretches(labels: VideoList, rows: Iterable[int] | None = None) -> list[Event]:
    """A recording that the list names in two ways keeps the first name."""
    names = labels.label_names()
    first_names: dict[str, str] = {}
    stretches = []
    for row in range(len(labels)) if rows is None else rows:
        path, start, end = Segment.at(labels.address(row))
        if names[row]:
            video = first_names.setdefault(os.path.realpath(path), path)
            stretches.append(Event(video, start, end, names[row]))
    if not stretches:
        raise InputError(f'{labels.origin}: has no labels. Give a table of labelled stretches.')
    return stretches


def within(
    stretches: Sequence[Event], durations: Mapping[str, float], rest_is_nothing: bool
) -> list[Event]:
    """The stretches of those recordings, up to their ends, perhaps over a ground of `NOTHING`."""
    kept = []
    if rest_is_nothing:
        kept = [Event(video, 0.0, seconds, NOTHING) for video, seconds in durations.items()]
    for each in stretches:
        if each.start < durations.get(each.video, 0):
            kept.append(each._replace(end=min(each.end, durations[each.video])))
    return kept


def score_events(classifier: Classifier, labels: VideoList, rows: Iterable[int]) -> EventQuality:
    """Names the whole recordings of those rows. The events of an unreadable one are missed."""
    truth = labelled_stretches(labels, rows)
    videos = windows_for(classifier, whole_recordings(each.video for each in truth))
    named = name_windows(classifier, videos.read(), classifier.hop or 0)
    durations = dict(named.durations)
    for each in truth:
        if np.isfinite(each.end):
            durations[each.video] = max(durations.get(each.video, 0), each.end)
    truth = within(truth, durations, NOTHING in classifier.classes)
    return EventQuality.of(truth, named.stretches, durations)
