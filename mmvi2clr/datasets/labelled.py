"""The validation data set: labelled queries, and the labelled gallery they search."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from mmengine.logging import print_log
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, NotNegative, PassedTo, Positive
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.dataset import ClipSource
from mmvi2clr.footage.scored import ScoredVideos, labels_of, shared_labels
from mmvi2clr.footage.seen import KEEP_IN_VALIDATION, SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError


@DATASETS.register_module()
class RetrievalClips(Dataset):
    """The videos that validation scores: the queries, and then the gallery that they search.

    Without a labelled gallery, each query searches the other queries. None searches its source.

    Args:
        ann_file: The labelled list or folder of queries.
        clip: The fields of `ClipSpec`.
        data_prefix: Its `video` is where the list's paths start.
        gallery_file: The training videos.
        gallery_prefix: Its `video` is where their paths start.
        gallery_select: The `select` of their list.
        max_gallery: How many of them to use at most, drawn at random.
        keep_seen: Whether training videos, and others of their sources, are queries too.
        cache_gb: How much memory may hold the decoded clips.
        timeout: The seconds after which a video counts as unreadable.
        **video_options: The other fields of `Videos`, such as `groups`, for both lists.
    """

    @checked
    def __init__(
        self,
        ann_file: str | Path | Sequence | None,
        clip: ClipSpec,
        data_prefix: dict | None = None,
        gallery_file: str | Path | Sequence | None = None,
        gallery_prefix: dict | None = None,
        max_gallery: Count = 20_000,
        keep_seen: bool = False,
        cache_gb: NotNegative = 0.0,
        timeout: Positive = 60.0,
        gallery_select: str | int | None = None,
        **video_options: Annotated[Any, PassedTo(Videos)],
    ) -> None:
        if not ann_file:
            raise InputError('The config names no validation videos. Give them with --val-videos.')
        queries = Videos.from_options(ann_file, data_prefix, **video_options).read(distributed=True)
        gallery = None
        rows = None
        if gallery_file:
            options = video_options | {'select': gallery_select}
            training = Videos.from_options(gallery_file, gallery_prefix, **options)
            trained_on = training.read(distributed=True)
            if not keep_seen:
                rows = SeenVideos.of(trained_on, distributed=True).rows_to_score(
                    queries, KEEP_IN_VALIDATION, may_be_same_list=True, distributed=True
                )
            gallery = _if_labelled(trained_on, like=queries)
        self.scored = ScoredVideos(queries, gallery, max_gallery, rows, distributed=True)
        self.addresses = np.array(self.scored.addresses)
        if len(self) == self.scored.num_queries:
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
