"""What the benchmark measures on one network."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.apis.embed import embed_all, fixed_clips
from mmvi2clr.apis.pretrained import Pretrained
from mmvi2clr.clustering.clusters import LEFT_OUT
from mmvi2clr.collection.embeddings import ENCODERS
from mmvi2clr.datasets.labelled import shared_labels
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.datasets.sources import numbered, source_names
from mmvi2clr.evaluation.purity import link_purity
from mmvi2clr.evaluation.scores import Labelled, linear_hits, retrieval_hits
from mmvi2clr.utils.errors import InputError

UCF101_GROUPS = r'^v_.+_g\d+'
UNREAD = '-'
CLIPS = 4


@dataclass(frozen=True)
class DataSet:
    """Labelled videos. Those whose names share their match of `groups` come from one source.

    Without `groups`, the lists' sources decide, or else UCF101's names.
    """

    videos: str
    val_videos: str | None
    video_root: str | None
    groups: str | None
    listing: dict[str, Any] = field(default_factory=dict)

    def lists(self) -> list[VideoList]:
        named = filter(None, (self.videos, self.val_videos))
        return [read_videos(source, self.video_root, **self.listing) for source in named]

    def sources(self) -> np.ndarray:
        """Of the training videos, then of the validation videos."""
        lists = self.lists()
        groups = self.groups or (None if any(each.sources for each in lists) else UCF101_GROUPS)
        return numbered(name for each in lists for name in source_names(each, groups))

    def check(self) -> str:
        """Raises now what scoring would raise after the first run, and describes the videos."""
        lists, sources = self.lists(), self.sources()
        shared_labels(lists[0], lists[-1])
        if not sources.any():
            raise InputError(f'{self.videos}: --groups or its sources put all videos in one group.')
        return f'{len(sources)} videos in {sources.max() + 1} groups'

    def as_recorded(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value != {}}


def score(pretrained: Pretrained, data: DataSet, clusters: Tensor | None = None) -> dict[str, Any]:
    """By stream, the `scores` and each listed video's `hits` ('1', '0' or `UNREAD`), and the
    `link_purity` of the training videos' `clusters`."""
    lists = data.lists()
    addresses = [address for each in lists for address in each.addresses()]
    embedded, read = embed_all(
        pretrained, fixed_clips(pretrained, CLIPS), addresses, data.videos, 0
    )
    listed = torch.from_numpy(np.concatenate(shared_labels(lists[0], lists[-1])[: len(lists)]))
    sources = torch.from_numpy(data.sources())
    everyone = Labelled(listed[read], sources[read], torch.ones(len(read), dtype=torch.bool))
    split = everyone._replace(is_query=torch.from_numpy(read >= len(lists[0])))

    result: dict[str, Any] = {'scores': {}, 'hits': {}, 'link_purity': None}
    streams = [stream for stream in ENCODERS if getattr(embedded, stream).size]
    for stream in streams + ['joint'] * (len(streams) > 1):
        # Rescaling the joint embedding would undo the streams' shares.
        features, rescale = torch.from_numpy(getattr(embedded, stream)), stream != 'joint'
        hits = {
            'cross-group R@1': retrieval_hits(features, everyone, [1], rescale)['R@1'],
            'linear': linear_hits(features, everyone),
        }
        result['hits'][stream] = {n: _as_text(h, read, len(listed)) for n, h in hits.items()}
        if split.is_query.any():
            hits |= retrieval_hits(features, split, [1], rescale)
        result['scores'][stream] = {name: 100 * float(hit.mean()) for name, hit in hits.items()}
    if clusters is not None:
        members = (clusters != LEFT_OUT).nonzero()[:, 0]
        result['link_purity'] = link_purity(clusters[members], listed[members], sources[members])
    return result


def _as_text(hits: np.ndarray, read: np.ndarray, listed: int) -> str:
    marks = np.full(listed, UNREAD)
    marks[read] = np.where(hits, '1', '0')
    return ''.join(marks)
