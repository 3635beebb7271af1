"""Naming the events of recordings with a classifier, and scoring them against labelled ones."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import StoredRows, hop_of
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.novelty import capped
from mmvi2clr.probe.sequence import NOTHING, Event, SequenceModel, WindowRun, runs_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment, columns_of

DEFAULT_WINDOW = 2.0
_WINDOWS_AT_ONCE = 4096

logger = logging.getLogger('mmvi2clr')


class Named(NamedTuple):
    """All stretches, with those of `NOTHING`, and their mean novelties. Each recording's seconds,
    and what is unreadable."""

    stretches: list[Event]
    novelty: list[float]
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
    answers = _answers(classifier, embeddings.video, embeddings.image)
    columns = {name: getattr(embeddings, name) for name in ('paths', 'starts', 'ends')}
    return _named(classifier, runs_of(**columns, hop=hop), answers, embeddings.skipped)


def name_windows(
    classifier: Classifier, windows: VideoList, hop: float, num_workers: int | None = None
) -> Named:
    """Only a window's times and answers stay in memory. The cache lets a stopped run go on."""
    encoder = classifier.encoder.using(classifier.num_clips, num_workers)
    addresses = windows.addresses()
    answers = []
    skipped = {}
    for first in range(0, len(addresses), _WINDOWS_AT_ONCE):
        some = addresses[first : first + _WINDOWS_AT_ONCE]
        features, errors = encoder.features(some)
        found = _answers(classifier, features['video'], features['image'])
        del features
        answers.append(np.delete(found, list(errors), axis=0))
        for row, reason in errors.items():
            logger.warning(f'Skipping {some[row]}: {reason}')
            skipped[some[row]] = reason
    if len(skipped) == len(addresses):
        raise InputError(f'{windows.origin}: no recording can be read.')
    runs = runs_of(**columns_of(each for each in addresses if each not in skipped), hop=hop)
    return _named(classifier, runs, np.concatenate(answers), skipped)


def _answers(classifier: Classifier, video: np.ndarray, image: np.ndarray) -> np.ndarray:
    """N × (K + 1): each window's scores, and then its novelty, which is 0 if unknown."""
    novelty = classifier.detector(video, image) if classifier.detector else np.zeros(len(video))
    return np.column_stack([classifier.probe.scores(video, image), novelty])


def _named(
    classifier: Classifier, runs: list[WindowRun], answers: np.ndarray, skipped: dict[str, str]
) -> Named:
    model = classifier.sequence or SequenceModel.for_clips(classifier.probe.thresholds)
    named = Named([], [], {}, skipped)
    for run in runs:
        for event in model.events(run, model.logits(answers[run.rows, :-1]), classifier.classes):
            first, stop = run.borders.searchsorted([event.start, event.end])
            novelty = float(answers[run.rows[first:stop], -1].mean())
            confidence = round(capped(event.confidence, novelty, len(classifier.classes)), 4)
            named.stretches.append(event._replace(confidence=confidence))
            named.novelty.append(novelty)
        named.durations[run.video] = float(run.borders[-1])
    return named


def labelled_stretches(labels: VideoList, rows: Iterable[int] | None = None) -> list[Event]:
    """A recording that the list names in two ways keeps the first name.

    A stretch that nobody has decided on, such as an unconfirmed prediction, has the label ''. It
    is neither an event nor the time between events.
    """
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
    for row, name in enumerate(names):
        segment = Segment.at(labels.address(row))
        is_undecided = not (name or segment.is_whole or labels.is_confirmed(row))
        if is_undecided and (named_as := first_names.get(os.path.realpath(segment.path))):
            stretches.append(Event(named_as, segment.start, segment.end, ''))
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
    recordings = whole_recordings(each.video for each in truth)
    if isinstance(classifier.source, StoredRows):
        named = name_stored(classifier, classifier.source.embed(recordings.read()))
    else:
        windows = windows_for(classifier, recordings).read()
        named = name_windows(classifier, windows, classifier.hop or 0)
    durations = dict(named.durations)
    for each in truth:
        if np.isfinite(each.end):
            durations[each.video] = max(durations.get(each.video, 0), each.end)
    truth = within(truth, durations, classifier.rest_is_nothing)
    return EventQuality.of(truth, named.stretches, durations)
