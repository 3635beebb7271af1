"""What the benchmark measures on one network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.apis.embed import embed_dataset
from mmvi2clr.clustering.clusters import LEFT_OUT
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.labelled import shared_labels
from mmvi2clr.datasets.sources import numbered, source_names
from mmvi2clr.errors import InputError
from mmvi2clr.evaluation.probes import group_hits, link_purity, split_scores

STREAMS = ('video', 'image', 'joint')
UCF101_GROUPS = r'^v_.+_g\d+'
UNREAD = '-'
_CLIPS = 4
_NO_CLIP = {'clip_len': 1, 'frame_interval': 1, 'size': 1}


@dataclass(frozen=True)
class Collection:
    """Labelled videos. Those whose names share their match of `groups` come from one source.

    Without `groups`, the lists' column of sources decides, or else UCF101's names.
    """

    videos: str
    val_videos: str | None
    video_root: str | None
    groups: str | None

    def sides(self, clip: dict[str, int]) -> list[VideoClips]:
        return [
            VideoClips(source, {**clip, 'num_clips': _CLIPS}, {'video': self.video_root})
            for source in (self.videos, self.val_videos)
            if source
        ]

    def sources(self) -> np.ndarray:
        """Of the training videos, then of the validation videos."""
        lists = [side.videos for side in self.sides(_NO_CLIP)]
        groups = self.groups or (None if any(each.sources for each in lists) else UCF101_GROUPS)
        return numbered(name for each in lists for name in source_names(each, groups))

    def check(self) -> str:
        """Raises now what scoring would raise after the first run, and describes the videos."""
        sides, sources = self.sides(_NO_CLIP), self.sources()
        shared_labels(sides[0], sides[-1])
        if not sources.any():
            raise InputError(f'{self.videos}: --groups or its sources put all videos in one group.')
        return f'{len(sources)} videos in {sources.max() + 1} groups'


def score(
    model: Any,
    clip: dict[str, int],
    collection: Collection,
    clusters: Tensor | None = None,
    streams: Sequence[str] = STREAMS,
) -> dict[str, Any]:
    """By stream, the `scores` and each listed video's `hits` ('1', '0' or `UNREAD`), and the
    `link_purity` of the training videos' `clusters`."""
    sides = collection.sides(clip)
    embedded, rows = zip(*(embed_dataset(model, side, 0) for side in sides), strict=True)
    listed = torch.from_numpy(np.concatenate(shared_labels(sides[0], sides[-1])[: len(sides)]))
    sources = torch.from_numpy(collection.sources())
    read = np.concatenate([each + side * len(sides[0]) for side, each in enumerate(rows)])
    labels = listed[read]

    result: dict[str, Any] = {'scores': {}, 'hits': {}, 'link_purity': None}
    for stream in streams:
        features = [torch.from_numpy(getattr(side, stream)) for side in embedded]
        # Rescaling the joint embedding would undo the streams' shares.
        hits = group_hits(torch.cat(features), labels, sources[read], rescale=stream != 'joint')
        scores = result['scores'][stream] = {n: 100 * float(h.mean()) for n, h in hits.items()}
        result['hits'][stream] = {n: _as_text(h, read, len(listed)) for n, h in hits.items()}
        if len(sides) == 2:
            train, val = labels.split([len(each) for each in features])
            scores['split R@1'] = split_scores(features[0], train, features[1], val)['R@1']
    if clusters is not None:
        members = (clusters != LEFT_OUT).nonzero()[:, 0]
        result['link_purity'] = link_purity(clusters[members], listed[members], sources[members])
    return result


def _as_text(hits: np.ndarray, read: np.ndarray, listed: int) -> str:
    marks = np.full(listed, UNREAD)
    marks[read] = np.where(hits, '1', '0')
    return ''.join(marks)
