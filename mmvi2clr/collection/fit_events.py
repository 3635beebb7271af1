"""From labelled stretches of recordings to a classifier that names events."""

import logging
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.events import hop_of, labelled_stretches, whole_recordings, within
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.sequence import NOTHING, Event, runs_of
from mmvi2clr.probe.sequence_fitting import PARTS_OF_ONE_RECORDING, fit_sequence
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Pretrained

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


def embed_recordings(
    pretrained: 'Pretrained', labels: VideoList, window: float, hop: float, num_workers: int | None
) -> Embeddings:
    """Windows overlap, so each gives only its middle still and clip: no still is encoded twice."""
    from mmvi2clr.features.embed import embed_videos  # OpenMMLab is slow to import

    recordings = whole_recordings(each.video for each in labelled_stretches(labels))
    windows = recordings.replace(window=window, hop=hop).read()
    return embed_videos(pretrained.with_one_still(), windows, num_clips=1, num_workers=num_workers)


def fit_events(embeddings: Embeddings, labels: VideoList, only_events: bool) -> EventFit:
    """A classifier for such windows. The caller adds the encoders, if it has them."""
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

    names = {os.path.realpath(each.video): each.video for each in stretches}
    name_of = {path: names.get(os.path.realpath(path), '') for path in set(embeddings.paths)}
    paths = np.array([name_of[path] for path in embeddings.paths])
    hop = hop_of(embeddings)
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
        None,
        embeddings.video.shape[1],
        embeddings.made_by,
        num_clips=1,
        window=round(float(np.median(embeddings.ends - embeddings.starts)), 6),
        hop=hop,
        sequence=fitted.model,
    )
    held_out = [each for each in fitted.held_out if each.label != NOTHING]
    return EventFit(classifier, fitted.quality, held_out, notes)
