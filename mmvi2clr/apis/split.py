"""Parting a collection into training and validation videos that share nothing."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.apis.embed import Model, embed_all, fixed_clips, loaded
from mmvi2clr.clustering import first_neighbors
from mmvi2clr.clustering.duplicates import chained_copies, narrowed
from mmvi2clr.clustering.links import components
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.labels import NO_LABEL, number_labels
from mmvi2clr.datasets.list_writing import entry_of, write_list
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.datasets.sources import numbered, sources_of
from mmvi2clr.datasets.sweep import Stretch
from mmvi2clr.engine.passes import Results, computed_in_batches, rows_for
from mmvi2clr.evaluation.leaks import NEAR_DUPLICATE
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import all_or_none, check_writable
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.video.process import DEFAULT_TIMEOUT

_THUMBNAILS = ClipSpec(clip_len=1, frame_interval=1, size=8, num_clips=4)

logger = logging.getLogger('mmvi2clr')


def split(
    source: str | Path,
    folder: str | Path,
    *,
    val_share: float = 0.2,
    groups: str | None = None,
    seed: int = 0,
    model: Model | None = None,
    duplicate_similarity: float = NEAR_DUPLICATE,
    video_root: str | Path | None = None,
    **listing: Any,
) -> dict[Path, int]:
    """Writes train.txt and val.txt, and returns each list's length.

    Each class is shared out as nearly as whole sources and sets of near-duplicates allow. Those
    are found in small thumbnails, and by `model` too if it is given. If only some videos have a
    label, the others go to unlabelled.txt, unless they belong with validation videos.
    """
    if not 0 < val_share < 1:
        raise InputError(f'The share for validation is {val_share}; give a number from 0 to 1.')
    videos, folder = read_videos(source, video_root, **listing), Path(folder)
    for name in ('train', 'val', 'unlabelled'):
        check_writable(folder / f'{name}.txt', [source])
    if videos.written.fault:
        logger.warning(f'The lists will have no labels. {videos.written.fault}.')
    written = videos.written._replace(fault='')
    labels, classes = number_labels(videos.origin, written, None, partial=True)
    labels = np.zeros(len(videos), int) if labels is None else labels
    units = _inseparable(videos, groups, model, duplicate_similarity)
    has_label = labels != NO_LABEL
    in_val = _choose_units(units[has_label], labels[has_label], val_share, seed)
    is_val = np.isin(units, in_val)
    parts = {'train': has_label & ~is_val, 'val': has_label & is_val}
    if not (parts['train'].any() and parts['val'].any()):
        raise InputError(
            f'{source}: its videos are all of one source, or near-duplicates of each other. '
            'Check --groups, or raise --duplicate-similarity.'
        )
    if len(lacking := np.setdiff1d(labels[has_label], labels[parts['val']])):
        names = ', '.join(str(classes[n] if classes else n) for n in lacking[:20])
        logger.warning(f'Validation gets no video of {names}: that would leave none to train on.')
    if not has_label.all():
        parts['unlabelled'] = ~has_label & ~is_val
        if beside := int((~has_label & is_val).sum()):
            logger.warning(
                f'Left out {beside} unlabelled videos, as they resemble validation ones.'
            )
    with all_or_none(folder) as staging:
        for name, mask in parts.items():
            write_list(
                staging / f'{name}.txt', (entry_of(videos, row) for row in mask.nonzero()[0])
            )
    return {folder / f'{name}.txt': int(mask.sum()) for name, mask in parts.items()}


def _inseparable(
    videos: VideoList, groups: str | None, model: Model | None, similarity: float
) -> np.ndarray:
    """A number for each set of videos that sources and copies link."""
    sources = sources_of(videos, groups)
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


def _choose_units(units: np.ndarray, labels: np.ndarray, share: float, seed: int) -> list[int]:
    """In random order, each that brings its classes nearer to their shares and empties none."""
    labels = np.unique(labels, return_inverse=True)[1]
    order = np.argsort(units, kind='stable')
    names, starts = np.unique(units[order], return_index=True)
    contents = [np.unique(each, return_counts=True) for each in np.split(labels[order], starts[1:])]
    totals = np.bincount(labels)
    taken, chosen = np.zeros_like(totals), set()
    shuffled = np.random.default_rng(seed).permutation(len(names)).tolist()
    # A second round, smallest first, is for the classes that got nothing.
    rounds = [(False, shuffled), (True, sorted(shuffled, key=lambda at: contents[at][1].sum()))]
    for fills_gaps, candidates in rounds:
        for at in (at for at in candidates if at not in chosen):
            own, counts = contents[at]
            missing = share * totals[own] - taken[own]
            is_nearer = ((missing - counts) ** 2 - missing**2) @ (1 / totals[own]) < 0
            is_wanted = not taken[own].all() if fills_gaps else is_nearer
            if is_wanted and (taken[own] + counts < totals[own]).all():
                chosen.add(at)
                taken[own] += counts
    return names[list(chosen)].tolist()
