"""A classifier's classes: where they come from, and what about them looks like a mistake."""

import logging
import os
from typing import Any

import numpy as np
from mmengine import Config

from mmvi2clr.config.dataset_configs import video_datasets
from mmvi2clr.footage.scored import labels_of
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError

_MOST_TO_NAME = 40
_FEWEST_TO_JUDGE = 5

logger = logging.getLogger('mmvi2clr')


def fill_in_classes(cfg: Config, checkpoint: dict[str, Any]) -> None:
    """Sets `classes`, if they have names, and the head's `num_classes`.

    They come from the training videos or, where there are none, from the classifier to be tested.
    """
    head = cfg.model.cls_head
    datasets = video_datasets(cfg, ['train'])
    if not datasets or not all(dataset.ann_file for dataset in datasets):
        if head.num_classes is None:
            _take_from_classifier(cfg, checkpoint)
        return

    # A run's own config also serves to test, where its training videos may be long gone.
    is_saved_config = 'num_classes' in datasets[0]
    collections = [Videos.from_dataset(dataset) for dataset in datasets]
    if head.num_classes is not None and (is_saved_config or not all(map(_exists, collections))):
        return
    _take_from_videos(cfg, collections, None if is_saved_config else cfg.get('classes'))


def _exists(videos: Videos) -> bool:
    return not isinstance(videos.paths, str) or os.path.exists(videos.paths)


def _take_from_classifier(cfg: Config, checkpoint: dict[str, Any]) -> None:
    stored = checkpoint.get(KEY, {}).get('config', {})
    if 'cls_head' not in stored.get('model', {}):
        raise InputError('The config names no videos. Give a folder or a list with --videos.')
    cfg.classes = stored.get('classes')
    cfg.model.cls_head.num_classes = stored['model']['cls_head']['num_classes']


def _take_from_videos(cfg: Config, collections: list[Videos], wanted: list[str] | None) -> None:
    """`wanted` are the classes that the user wrote in the config, in their order."""
    lists = [videos.read(wanted, distributed=True) for videos in collections]
    origin = lists[0].origin
    names = {name for videos in lists for name in videos.classes or ()}
    known = set(cfg.get('classes') or ())
    keeps_order = wanted or known == names or (cfg.get('resume') and known >= names)
    if not names:
        cfg.classes = None
    elif not keeps_order:
        cfg.classes = sorted(names)

    lists = [videos.read(cfg.classes, distributed=True) for videos in collections]
    labels = np.concatenate(list(map(labels_of, lists)))
    if labels.min() == labels.max():
        raise InputError(f'{origin}: all its videos have one class. Give two or more.')
    head = cfg.model.cls_head
    count = len(cfg.classes) if cfg.classes else int(labels.max()) + 1
    if head.num_classes is None:
        head.num_classes = count
    elif cfg.classes and head.num_classes != count:
        raise InputError(
            f'{origin}: has {count} classes, and model.cls_head.num_classes is '
            f'{head.num_classes}. Set it to None.'
        )

    _describe(lists[0], np.bincount(labels, minlength=head.num_classes), cfg.classes)


def _describe(videos: VideoList, counts: np.ndarray, classes: list[str] | None) -> None:
    names = classes or [str(number) for number in range(len(counts))]
    with_counts = [f'{name} ({count})' for name, count in zip(names, counts, strict=True)]
    logger.info(f'{len(counts)} classes, with their videos: {_first_few(with_counts)}')
    if empty := [names[number] for number in np.flatnonzero(counts == 0)]:
        hint = '' if classes else ' Labels count from 0; predictions keep the numbers of the list.'
        logger.warning(f'{videos.origin}: has no video of class {_first_few(empty)}.{hint}')
    if counts.sum() >= _FEWEST_TO_JUDGE and counts.max() == 1:
        logger.warning(
            f'{videos.origin}: has a class for each video. If those are ids, choose the labels '
            'with --label-column.'
        )


def _first_few(names: list[str]) -> str:
    if len(names) > _MOST_TO_NAME:
        names = [*names[:_MOST_TO_NAME], '…']
    return ', '.join(names)
