"""From labelled stretches of recordings to a classifier that names events."""

import logging
import os
from dataclasses import dataclass, replace

import numpy as np

from mmvi2clr.collection.classifier import Classifier, at_rate
from mmvi2clr.collection.events import labelled_stretches, whole_recordings, within
from mmvi2clr.collection.fit import LEAK, checked_share, classifier_of, rate_to_keep
from mmvi2clr.features.stored import FeatureSource
from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.sequence import NOTHING, Event, runs_of
from mmvi2clr.probe.sequence_fitting import PARTS_OF_ONE_RECORDING, fit_sequence
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

HOPS_PER_WINDOW = 4

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class EventFit:
    """What `fit` returns for labelled stretches.

    Args:
        classifier: For `timeline`, or to `save`.
        quality: How well the events of each recording are named from the others' labels.
        held_out: The events that `quality` is about.
        notes: What the user should know of how the labels were read and scored.
    """

    classifier: Classifier
    quality: EventQuality
    held_out: list[Event]
    notes: list[str]


def has_stretches(labels: VideoList) -> bool:
    """Whether any label is for a part of a file."""
    rows = (row for row, name in enumerate(labels.label_names()) if name)
    return any(not Segment.at(labels.address(row)).is_whole for row in rows)


def fit_events(
    source: FeatureSource,
    labels: VideoList,
    window: float,
    hop: float | None,
    only_events: bool,
    video_share: float | None,
) -> EventFit:
    """A classifier of the windows of the labelled recordings."""
    stretches = labelled_stretches(labels)
    classes = {each.label for each in stretches} - {''}
    if classes == {NOTHING}:
        raise InputError(f'{labels.origin}: has only the class {NOTHING}. Label some events.')
    notes = []
    rest_is_nothing = only_events or len(classes - {NOTHING}) == 1
    if rest_is_nothing:
        notes.append(f'The unlabelled time of these recordings counts as "{NOTHING}".')
    else:
        notes.append(
            'Unlabelled time taught nothing, and is not scored. All time will get one of these '
            'classes. If you labelled only the events, give --only-events.'
        )

    source = source.with_one_still()  # windows overlap, and so no still is encoded twice
    recordings = whole_recordings(each.video for each in stretches)
    fps = rate_to_keep(source, [path for path, _ in recordings.named_paths()])
    recordings = recordings.replace(window=window, hop=hop or window / HOPS_PER_WINDOW)
    embeddings, window, hop = at_rate(source, fps).windows_of(recordings)
    names = {os.path.realpath(each.video): each.video for each in stretches}
    name_of = {path: names.get(os.path.realpath(path), '') for path in set(embeddings.paths)}
    paths = np.array([name_of[path] for path in embeddings.paths])
    rows = np.flatnonzero(paths != '')
    if lacking := sorted(set(names.values()) - set(paths)):
        message = f'{len(lacking)} labelled recordings have no features, such as {lacking[0]}.'
        if not rows.size:
            raise InputError(f'{message} Embed them too.')
        logger.warning(message)
    runs = runs_of(paths[rows], embeddings.starts[rows], embeddings.ends[rows], hop)
    durations = {run.video: float(run.borders[-1]) for run in runs}
    sources = dict(
        zip(map(labels.path, range(len(labels))), recordings_of(labels).known, strict=True)
    )
    if len({sources[video] for video in durations}) == 1:
        notes.append(
            f'With one source, each of {PARTS_OF_ONE_RECORDING} parts of it was named from the '
            'others. Other recordings will score lower.'
        )

    fitted = fit_sequence(
        embeddings.video[rows],
        embeddings.image[rows],
        checked_share(video_share, embeddings),
        runs,
        within(stretches, durations, rest_is_nothing),
        sources,
    )
    classifier, has_leak = classifier_of(fitted.probe, source, embeddings, labels, fps)
    if has_leak:
        notes.append(LEAK)
    classifier = replace(
        classifier,
        num_clips=1,
        window=window,
        hop=hop,
        sequence=fitted.model,
        rest_is_nothing=rest_is_nothing,
        detector=fitted.detector,
    )
    held_out = [each for each in fitted.held_out if each.label != NOTHING]
    return EventFit(classifier, fitted.quality, held_out, notes)
