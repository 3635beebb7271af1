"""Parting a collection into training and validation videos that share no recording."""

import logging
from collections import Counter, defaultdict

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmvi2clr.footage.copies import copy_pairs, scene_links
from mmvi2clr.footage.fingerprints import fingerprints
from mmvi2clr.lists.labels import NO_LABEL
from mmvi2clr.lists.sources import numbered
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

# Chosen with benchmarks/copies.py on training videos.
_SAME_SCENE = 0.8
_SIMILAR_SCENE = 0.4
_MOST_FILES_OF_SIMILAR_SCENES = 20

logger = logging.getLogger('mmvi2clr')


def split_rows(videos: VideoList, val_share: float, seed: int) -> dict[str, np.ndarray]:
    """The rows of 'train' and 'val', and of 'unlabelled' if only some videos have a label."""
    labels, classes = _labels_to_stratify_by(videos)
    has_label = labels != NO_LABEL
    without_scenes, with_scenes = _inseparable(videos, labels)
    is_val = _choose_validation(with_scenes, labels, val_share, seed)
    if is_val[has_label].mean() < val_share / 2 and (with_scenes != without_scenes).any():
        logger.warning(
            'Most videos show the same few scenes, so both lists have them. '
            'If they come from several recordings, name those with --groups.'
        )
        is_val = _choose_validation(without_scenes, labels, val_share, seed)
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


def _inseparable(videos: VideoList, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each set of videos that files, sources and copies link, and scenes too."""
    files = numbered(videos.path(row) for row in range(len(videos)))
    spans = _listed_spans(videos, files)
    prints = fingerprints(spans)
    if unread := [span for file, span in enumerate(spans) if file not in prints]:
        logger.warning(f'Cannot look for copies of {len(unread)} videos, such as {unread[0]}.')
    units = DisjointSet(range(len(spans)))
    first_of_source: dict[int, int] = {}
    if videos.sources is not None:
        for file, source in zip(files.tolist(), videos.sources.tolist(), strict=True):
            units.merge(file, first_of_source.setdefault(source, file))
    are_sources_named = units.n_subsets < len(spans)
    for copy, original, _ in copy_pairs(spans, prints):
        units.merge(copy, original)
    without_scenes = np.array([units[file] for file in files.tolist()])
    if not are_sources_named:
        _merge_scenes(units, scene_links(prints), files, labels)
    return without_scenes, np.array([units[file] for file in files.tolist()])


def _listed_spans(videos: VideoList, files: np.ndarray) -> list[str]:
    """For each file, the address from its first listed second to its last."""
    spans: dict[int, Segment] = {}
    for file, segment in zip(files.tolist(), map(Segment.at, videos.addresses()), strict=True):
        path, start, end = spans.get(file, segment)
        spans[file] = Segment(path, min(start, segment.start), max(end, segment.end))
    return [span.address for span in spans.values()]


def _merge_scenes(
    units: DisjointSet, links: list[tuple[float, int, int]], files: np.ndarray, labels: np.ndarray
) -> None:
    """A false link costs little while a unit stays small, and a missed one flatters the scores."""
    totals = Counter(labels.tolist())
    contents: dict[int, Counter[int]] = defaultdict(Counter)
    for file, label in zip(files.tolist(), labels.tolist(), strict=True):
        contents[units[file]][label] += 1
    for similarity, first, second in links:
        if similarity < _SIMILAR_SCENE or units.connected(first, second):
            continue
        joined = contents[units[first]] + contents[units[second]]
        size = units.subset_size(first) + units.subset_size(second)
        takes_a_class = any(count > max(1, totals[label] / 2) for label, count in joined.items())
        is_small = size <= _MOST_FILES_OF_SIMILAR_SCENES and not takes_a_class
        if similarity >= _SAME_SCENE or is_small:
            units.merge(first, second)
            contents[units[first]] = joined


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
