"""Parting a collection into training and validation videos that share no recording."""

import logging

import numpy as np

from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.lists.labels import NO_LABEL
from mmvi2clr.lists.sources import shared_sources
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError

logger = logging.getLogger('mmvi2clr')


def split_rows(videos: VideoList, val_share: float, seed: int) -> dict[str, np.ndarray]:
    """The rows of 'train' and 'val', and of 'unlabelled' if only some videos have a label."""
    labels, classes = _labels_to_stratify_by(videos)
    has_label = labels != NO_LABEL
    shared_sources(videos.source_names(), videos.groups)  # refuses a pattern that groups nothing
    recordings = recordings_of(videos)
    is_val = _choose_validation(recordings.numbers, labels, val_share, seed)
    if is_val[has_label].mean() < val_share / 2 and (recordings.numbers != recordings.known).any():
        logger.warning(
            'Most videos show the same few scenes, so both lists have them. '
            'If they come from several recordings, name those with --groups.'
        )
        is_val = _choose_validation(recordings.known, labels, val_share, seed)
    parts = {'train': has_label & ~is_val, 'val': has_label & is_val}
    if not parts['val'].any():
        raise InputError(
            f'{videos.origin}: the videos of each class are all of one source, or copies of each '
            'other, so none can be kept apart. Add videos, or check --groups.'
        )
    lacking = np.setdiff1d(labels[has_label], labels[parts['val']])
    if len(lacking):
        names = ', '.join(str(classes[n] if classes else n) for n in lacking[:20])
        logger.warning(f'Validation gets no video of {names}: that would leave none to train on.')
    if not has_label.all():
        parts['unlabelled'] = ~has_label & ~is_val
        if left_out := int((~has_label & is_val).sum()):
            logger.warning(
                f'Left out {left_out} unlabelled videos, as they resemble validation ones.'
            )
    return {name: np.flatnonzero(mask) for name, mask in parts.items()}


def _labels_to_stratify_by(videos: VideoList) -> tuple[np.ndarray, list[str] | None]:
    """Without labels, all videos are of one class."""
    if videos.label_fault:
        logger.warning(f'The lists will have no labels. {videos.label_fault}.')
    else:
        labels, classes = videos.number_labels(partial=True)
        if labels is not None:
            return labels, classes
    return np.zeros(len(videos), int), None


def _choose_validation(
    units: np.ndarray, labels: np.ndarray, share: float, seed: int
) -> np.ndarray:
    has_label = labels != NO_LABEL
    return np.isin(units, _choose_units(units[has_label], labels[has_label], share, seed))


def _choose_units(units: np.ndarray, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """The units for validation: about `share` of each class, and never the whole of one."""
    labels = np.unique(labels, return_inverse=True)[1]
    order = np.argsort(units, kind='stable')
    names, starts = np.unique(units[order], return_index=True)
    # For each unit, its classes and how many videos it has of each.
    contents = [np.unique(each, return_counts=True) for each in np.split(labels[order], starts[1:])]
    totals = np.bincount(labels)
    taken = np.zeros_like(totals)
    chosen = np.zeros(len(names), bool)

    def take_unless_it_empties_a_class(unit: int) -> None:
        classes, counts = contents[unit]
        if (taken[classes] + counts < totals[classes]).all():
            chosen[unit] = True
            taken[classes] += counts

    shuffled = np.random.default_rng(seed).permutation(len(names)).tolist()
    for unit in shuffled:
        classes, counts = contents[unit]
        missing = share * totals[classes] - taken[classes]
        change_of_error = ((missing - counts) ** 2 - missing**2) / totals[classes]
        if change_of_error.sum() < 0:
            take_unless_it_empties_a_class(unit)
    # A class that got nothing gets its smallest unit.
    for unit in sorted(shuffled, key=lambda unit: contents[unit][1].sum()):
        if not taken[contents[unit][0]].all():
            take_unless_it_empties_a_class(unit)
    return names[chosen]
