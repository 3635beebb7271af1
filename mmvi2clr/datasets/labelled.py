"""The validation data set: labelled queries, and the labelled gallery they search."""

from typing import Annotated, Any

import numpy as np
from mmengine.logging import print_log
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.datasets.dataset import ClipSource, VideoClips
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.datasets.sampling import ClipSpec
from mmvi2clr.datasets.sources import source_names, told_apart
from mmvi2clr.errors import InputError
from mmvi2clr.settings.kinds import Count, PassedTo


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
    ) -> None:
        if not ann_file:
            raise InputError('The config names no validation videos. Give them with --val-videos.')
        gallery = None
        if gallery_file:
            gallery = read_videos(gallery_file, (gallery_prefix or {}).get('video') or None)
        classes = gallery.classes if gallery is not None else None
        queries = read_videos(ann_file, (data_prefix or {}).get('video') or None, classes)
        _labels_of(queries, ann_file)
        self.num_queries = len(queries)
        paths, labels, sources = _entries(queries, len(queries), groups)
        if gallery is not None and _same_kind_of_labels(gallery, queries):
            gallery_paths, gallery_labels, gallery_sources = _entries(gallery, max_gallery, groups)
            # A query must not find itself.
            apart = ~np.isin(gallery_paths, paths)
            paths = np.concatenate([paths, gallery_paths[apart]])
            labels = np.concatenate([labels, gallery_labels[apart]])
            sources = np.concatenate([sources, gallery_sources[apart]])
        if len(paths) == self.num_queries:
            print_log('No labelled gallery: validation videos will search each other.', 'current')
        self.paths, self.labels, self.sources = paths, labels, told_apart(sources)
        self.clips = ClipSource(clip, timeout, cache_gb, map(str, paths))
        self.metainfo: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> dict[str, Any]:
        path = str(self.paths[index])
        return {
            **self.clips.sample(path, index),
            'path': path,
            'label': int(self.labels[index]),
            'source': int(self.sources[index]),
            'is_query': index < self.num_queries,
        }


def shared_labels(train: VideoClips, val: VideoClips) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' labels in one numbering, even if one lacks a class."""
    train_labels, val_labels = (_labels_of(side.videos, side.source) for side in (train, val))
    if not _same_kind_of_labels(train.videos, val.videos):
        raise InputError(
            f'{train.source} and {val.source}: one has class names and the other numbers. '
            'Label both the same way.'
        )
    if train.videos.classes is not None:
        val_labels = _labels_of(read_videos(val.source, val.videos.root, train.videos.classes), '')
    return train_labels, val_labels


def _labels_of(videos: VideoList, source: str) -> np.ndarray:
    if videos.labels is None:
        raise InputError(
            f'{source}: these videos need labels. Give a list with a label after each path, or '
            'a folder with a subfolder per class.'
        )
    return videos.labels


def _same_kind_of_labels(gallery: VideoList, queries: VideoList) -> bool:
    return gallery.labels is not None and (gallery.classes is None) == (queries.classes is None)


def _entries(videos: VideoList, limit: int, groups: str | None) -> tuple[np.ndarray, ...]:
    """The paths, labels and sources of at most `limit` videos."""
    assert videos.labels is not None
    chosen = np.sort(np.random.default_rng(0).permutation(len(videos))[:limit])
    paths, sources = [videos.path(index) for index in chosen], source_names(videos, groups)
    return np.array(paths), videos.labels[chosen], np.array([sources[index] for index in chosen])
