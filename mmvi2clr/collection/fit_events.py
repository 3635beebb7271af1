"""From labelled stretches of recordings to a classifier that names events."""

import logging
import os
from dataclasses import dataclass

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.events import labelled_stretches, whole_recordings, within
from mmvi2clr.collection.few_labels import seen_in
from mmvi2clr.features.stored import FeatureSource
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

    Example:
        >>> fit('run', Videos('stretches.csv', window=2)).quality.accuracy
        0.6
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
    source: FeatureSource, labels: VideoList, window: float, hop: float | None, only_events: bool
) -> EventFit:
    """A classifier of the windows of the labelled recordings."""
    stretches = labelled_stretches(labels)
    classes = {each.label for each in stretches}
    if classes == {NOTHING}:
        raise InputError(f'{labels.origin}: has only the class {NOTHING}. Label some events.')
    notes = []
    rest_is_nothing = only_events or len(classes - {NOTHING}) == 1
    if rest_is_nothing:
        notes.append(f'The unlabelled time of these recordings counts as "{NOTHING}".')
    elif NOTHING not in classes:
        notes.append(
            'Unlabelled time taught nothing, so all time will get one of these classes. If you '
            'labelled only the events, give --only-events.'
        )

    source = source.with_one_still()  # windows overlap, and so no still is encoded twice
    recordings = whole_recordings(each.video for each in stretches)
    recordings = recordings.replace(window=window, hop=hop or window / HOPS_PER_WINDOW)
    embeddings, window, hop = source.windows_of(recordings)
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
    sources = {labels.path(row): name for row, name in enumerate(labels.source_names())}
    if len({sources[video] for video in durations}) == 1:
        notes.append(
            f'With one source, each of {PARTS_OF_ONE_RECORDING} parts of it was named from the '
            'others. Other recordings will score lower.'
        )

    fitted = fit_sequence(
        embeddings.video[rows],
        embeddings.image[rows],
        embeddings.video_share,
        runs,
        within(stretches, durations, rest_is_nothing),
        sources,
    )
    classifier = Classifier(
        fitted.probe,
        source,
        embeddings.video.shape[1],
        embeddings.made_by,
        num_clips=1,
        window=window,
        hop=hop,
        trained_on=seen_in(labels),
        sequence=fitted.model,
    )
    held_out = [each for each in fitted.held_out if each.label != NOTHING]
    return EventFit(classifier, fitted.quality, held_out, notes)
