"""Parting a collection into training and validation videos that share nothing."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.apis.embed import Model, embed_all, fixed_clips, loaded
from mmvi2clr.clustering import first_neighbors
from mmvi2clr.clustering.duplicates import chained_copies, narrowed
from mmvi2clr.clustering.links import components
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.labels import NO_LABEL
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.datasets.sources import numbered
from mmvi2clr.datasets.sweep import Stretch
from mmvi2clr.engine.passes import Results, computed_in_batches, rows_for
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.video.process import DEFAULT_TIMEOUT

_THUMBNAILS = ClipSpec(clip_len=1, frame_interval=1, size=8, num_clips=4)

logger = logging.getLogger('mmvi2clr')


def split_rows(
    videos: VideoList, val_share: float, seed: int, model: Model | None, similarity: float
) -> dict[str, np.ndarray]:
    """The rows of 'train' and 'val', and of 'unlabelled' if only some videos have a label."""
    labels, classes = _labels_to_stratify_by(videos)
    units = _inseparable(videos, model, similarity)
    has_label = labels != NO_LABEL
    is_val = np.isin(units, _choose_units(units[has_label], labels[has_label], val_share, seed))
    parts = {'train': has_label & ~is_val, 'val': has_label & is_val}
    if not (parts['train'].any() and parts['val'].any()):
        raise InputError(
            f'{videos.origin}: its videos are all of one source, or near-duplicates of each other. '
            'Check --groups, or raise --duplicate-similarity.'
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


def _inseparable(videos: VideoList, model: Model | None, similarity: float) -> np.ndarray:
    """A number for each set of videos that sources and copies link."""
    sources = videos.sources
    files = numbered(videos.path(row) for row in range(len(videos)))
    links = [
        np.unique(each, return_index=True)[1][each]
        for each in (files, files if sources is None else sources)
    ]
    spaces = [_thumbnails(videos.addresses())]
    if model is not None:
        pretrained = loaded(model, None)
        spec = fixed_clips(pretrained, 4)
        embedded, rows = embed_all(pretrained, spec, videos.addresses(), videos.origin, None, True)
        spaces.append((embedded.unit_rows(), rows))
    for features, rows in spaces:
        links.append(np.arange(len(videos)))
        if len(rows):
            first = chained_copies(features, first_neighbors(narrowed(features)), similarity)
            links[-1][rows] = rows[first.numpy()]
    starts = torch.arange(len(videos)).repeat(len(links))
    return components(starts, torch.from_numpy(np.concatenate(links)), len(videos))[0].numpy()


def _thumbnails(addresses: list[str]) -> tuple[Tensor, np.ndarray]:
    """Unit rows that survive encoding and scaling, and which videos have one."""

    def compute(parts: list[Stretch]) -> Results:
        workers = min(available_cores(), len(parts) // 64)
        specs, batch_size = {'inputs': _THUMBNAILS}, 64
        return computed_in_batches(
            parts, specs, lambda _, v: v['inputs'].flatten(1), batch_size, workers, DEFAULT_TIMEOUT
        )

    width = _THUMBNAILS.num_clips * _THUMBNAILS.size**2 * 3
    table, errors = rows_for(addresses, width, compute, None, 'Looking for copies')
    for row, reason in errors.items():
        logger.warning(f'Cannot look for copies of {addresses[row]}: {reason}')
    rows = np.delete(np.arange(len(addresses)), list(errors))
    pixels = table[rows] - table[rows].mean(1, keepdim=True)
    return normalize(pixels - pixels.mean(0)), rows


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
