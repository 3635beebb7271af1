"""The validation data set: labelled queries, and the labelled gallery they search."""

import logging
import os
from typing import Annotated, Any

import numpy as np
from mmengine.logging import print_log
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.config.kinds import Count, PassedTo
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.dataset import ClipSource
from mmvi2clr.datasets.labels import number_labels
from mmvi2clr.datasets.lists import ListOptions, VideoList, read_videos
from mmvi2clr.datasets.sources import source_names, told_apart, warn_of_shared_sources
from mmvi2clr.utils.errors import InputError


class ScoredVideos:
    """The `queries`, and after them at most `max_gallery` other videos of `gallery`.

    Without a labelled gallery, the queries search each other.
    """

    def __init__(
        self,
        queries: VideoList,
        gallery: VideoList | None,
        groups: str | None,
        max_gallery: int | None = None,
    ) -> None:
        self.num_queries, labels = len(queries), labels_of(queries)
        self.addresses, sources = queries.addresses(), source_names(queries, groups)
        if gallery is not None:
            gallery_labels, labels = shared_labels(gallery, queries)
            warn_of_shared_sources(gallery, queries, groups)
            drawn = np.sort(np.random.default_rng(0).permutation(len(gallery))[:max_gallery])
            taken = set(map(os.path.normpath, self.addresses))  # A query must not find itself.
            rows = [row for row in drawn if os.path.normpath(gallery.address(row)) not in taken]
            gallery_sources = source_names(gallery, groups)
            self.addresses += map(gallery.address, rows)
            sources += (gallery_sources[row] for row in rows)
            labels = np.concatenate([labels, gallery_labels[rows]])
        self.labels, self.sources = labels, told_apart(sources)


@DATASETS.register_module()
class RetrievalClips(Dataset):
    """The videos of `ann_file` as queries, then at most `max_gallery` of `gallery_file`.

    Without a labelled gallery, each query searches the other queries. None searches its source.
    """

    def __init__(
        self,
        ann_file: str | None,
        clip: Annotated[dict, PassedTo(ClipSpec)],
        data_prefix: dict | None = None,
        gallery_file: str | None = None,
        gallery_prefix: dict | None = None,
        max_gallery: Count = 20_000,
        cache_gb: float = 0.0,
        timeout: float = 60.0,
        groups: str | None = None,
        **listing: Annotated[Any, PassedTo(ListOptions)],
    ) -> None:
        if not ann_file:
            raise InputError('The config names no validation videos. Give them with --val-videos.')
        queries = read_videos(ann_file, (data_prefix or {}).get('video') or None, **listing)
        gallery = None
        if gallery_file:
            root = (gallery_prefix or {}).get('video') or None
            trained_on = read_videos(gallery_file, root, **listing)
            warn_of_shared_sources(trained_on, queries, groups)
            gallery = _if_labelled(trained_on, like=queries)
        self.scored = ScoredVideos(queries, gallery, groups, max_gallery)
        self.addresses = np.array(self.scored.addresses)
        if len(self) == len(queries):
            print_log('No labelled gallery: validation videos will search each other.', 'current')
        self.clips = ClipSource(clip, timeout)
        self.clips.hold_fixed(self.scored.addresses, cache_gb)
        self.metainfo: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self.addresses)

    def __getitem__(self, index: int) -> dict[str, Any]:
        address = str(self.addresses[index])
        return {
            **self.clips.sample(address, index),
            'path': address,
            'label': int(self.scored.labels[index]),
            'source': int(self.scored.sources[index]),
            'is_query': index < self.scored.num_queries,
        }


def shared_labels(train: VideoList, val: VideoList) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' labels in one numbering, even if one lacks a class."""
    train_labels = labels_of(train)
    val_labels, classes = number_labels(val.origin, val.written, train.classes)
    if val_labels is None:
        val_labels = labels_of(val)
    if (train.classes is None) != (classes is None):
        raise InputError(
            f'{train.origin} and {val.origin}: one has class names and the other numbers. '
            'Label both the same way.'
        )
    return train_labels, val_labels


def labels_of(videos: VideoList) -> np.ndarray:
    if videos.labels is None:
        raise InputError(
            f'{videos.origin}: these videos need labels. Give a list with a label after each '
            'path, or a folder with a subfolder per class.'
        )
    return videos.labels


def _if_labelled(gallery: VideoList, like: VideoList) -> VideoList | None:
    """Pretraining does not fail over the labels of the videos that it trains on."""
    labels_of(like)
    try:
        if gallery.labels is None:
            return None
        shared_labels(gallery, like)
    except InputError as error:
        print_log(f'The training videos are no gallery: {error}', 'current', logging.WARNING)
        return None
    return gallery
