"""A classifier's classes: where they come from, and what about them looks like a mistake."""

import logging
import os
from typing import Any

import numpy as np
from mmengine import Config

from mmvi2clr.datasets.lists import VideoList, videos_of
from mmvi2clr.datasets.sources import warn_of_shared_sources
from mmvi2clr.downstream.videos import read_labelled
from mmvi2clr.models.encoders import video_datasets
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError

_NAMED = 40
_FEWEST_TO_JUDGE = 5

logger = logging.getLogger('mmvi2clr')


def settle_classes(cfg: Config, checkpoint: dict[str, Any]) -> None:
    """Fills in their names, if they have any, and their number: from the training videos or,
    where there are none, from the classifier that is to be tested."""
    head, datasets = cfg.model.cls_head, video_datasets(cfg, ['train'])
    stored = checkpoint.get(KEY, {}).get('config', {})
    if not (datasets and all(dataset.ann_file for dataset in datasets)):
        if head.num_classes is None and 'cls_head' in stored.get('model', {}):
            cfg.classes = stored.get('classes')
            head.num_classes = stored['model']['cls_head']['num_classes']
        if head.num_classes is not None:
            return
        raise InputError('The config names no videos. Give a folder or a list with --videos.')
    is_open = head.num_classes is None
    # A run's own config also serves to test, where its training videos may be long gone.
    is_saved = 'num_classes' in datasets[0]
    if not is_open and (is_saved or not all(os.path.exists(each.ann_file) for each in datasets)):
        return
    wanted = None if is_saved else cfg.get('classes')
    lists = [read_labelled({**dataset, 'classes': wanted})[0] for dataset in datasets]
    names = sorted({name for videos in lists for name in videos.classes or ()})
    known = set(cfg.get('classes') or ())
    keeps_order = wanted or known == set(names) or (cfg.get('resume') and known >= set(names))
    cfg.classes = cfg.get('classes') if names and keeps_order else names or None
    labels = np.concatenate([read_labelled({**d, 'classes': cfg.classes})[1] for d in datasets])
    if labels.min() == labels.max():
        raise InputError(f'{lists[0].origin}: all its videos have one class. Give two or more.')
    count = len(cfg.classes) if cfg.classes else int(labels.max()) + 1
    if not is_open and cfg.classes and head.num_classes != count:
        raise InputError(
            f'{lists[0].origin}: has {count} classes, and model.cls_head.num_classes is '
            f'{head.num_classes}. Set it to None.'
        )
    head.num_classes = head.num_classes or count
    _describe(lists[0], np.bincount(labels, minlength=head.num_classes), cfg.classes)
    for dataset in video_datasets(cfg, ['val']):
        if dataset.ann_file:
            warn_of_shared_sources(lists[0], videos_of(dataset), None)


def _describe(videos: VideoList, counts: np.ndarray, classes: list[str] | None) -> None:
    def named(numbers: np.ndarray, with_counts: bool) -> str:
        names = [
            f'{classes[n] if classes else n}' + f' ({counts[n]})' * with_counts
            for n in numbers[:_NAMED]
        ]
        return ', '.join(names) + ', …' * (len(numbers) > _NAMED)

    logger.info(f'{len(counts)} classes, with their videos: {named(np.arange(len(counts)), True)}')
    if len(empty := np.flatnonzero(counts == 0)):
        hint = '' if classes else ' Labels count from 0; predictions keep the numbers of the list.'
        logger.warning(f'{videos.origin}: has no video of class {named(empty, False)}.{hint}')
    if counts.sum() >= _FEWEST_TO_JUDGE and counts.max() == 1:
        logger.warning(
            f'{videos.origin}: has a class for each video. If those are ids, choose the labels '
            'with --label-column.'
        )
