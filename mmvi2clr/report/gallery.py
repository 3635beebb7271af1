"""A hierarchy of clusters as the page's data: which videos to show, in what order, and where."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.manifold import TSNE
from torch import Tensor

from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.report.previews import previews

MAX_VIDEOS = 1000
_RANDOM_SHARE = 0.2
_MATES = 4
_FEWEST_TO_MAP = 4


@dataclass(frozen=True)
class Collection:
    """Clustered videos. `partitions` is levels × N, finest first; `features` are unit rows."""

    root: str
    names: list[str]
    partitions: Tensor
    features: Tensor | None = None
    labels: list[str] | None = None

    @classmethod
    def of_paths(
        cls, paths: list[str], partitions: Tensor, features: Tensor | None = None
    ) -> 'Collection':
        root = os.path.commonprefix(paths).rpartition(os.sep)
        prefix = root[0] + root[1]
        return cls(prefix, [path.removeprefix(prefix) for path in paths], partitions, features)

    def path(self, row: int) -> str:
        return os.path.join(self.root, self.names[row])


def gallery_data(collection: Collection) -> dict[str, Any]:
    partitions, features = collection.partitions, collection.features
    scores = torch.zeros(partitions.shape)
    if features is not None:
        scores = torch.stack([typicality(features, labels) for labels in partitions])
    rows = choose_videos(partitions, scores, MAX_VIDEOS)
    pictures = previews([collection.path(row) for row in rows])
    places = None if features is None or len(rows) < _FEWEST_TO_MAP else _lay_out(features[rows])
    videos = [
        {
            'row': row,
            'name': collection.names[row],
            'label': collection.labels and collection.labels[row],
            'clusters': partitions[:, row].tolist(),
            'typicality': [round(score, 4) for score in scores[:, row].tolist()],
            'place': places and places[number],
            **picture,
        }
        for number, (row, picture) in enumerate(zip(rows, pictures, strict=True))
    ]
    return {
        'total': len(collection.names),
        'videos': videos,
        'levels': [_level(collection, level, rows) for level in range(len(partitions))],
        'ranked': features is not None,
        'mapped': places is not None,
        'labelled': collection.labels is not None,
    }


def choose_videos(partitions: Tensor, scores: Tensor, limit: int) -> list[int]:
    """All rows, or `limit` of them: most for the clusters that they stand for, some at random."""
    total = partitions.shape[1]
    if total <= limit:
        return list(range(total))
    chosen: set[int] = set()
    shuffled = np.random.default_rng(0).permutation(total).tolist()
    quotas = (
        (_representatives(partitions, scores), limit * (1 - _RANDOM_SHARE)),
        (shuffled, limit),
    )
    for candidates, quota in quotas:
        for row in candidates:
            if len(chosen) >= quota:
                break
            chosen.add(row)
    return sorted(chosen)


def _representatives(partitions: Tensor, scores: Tensor) -> Iterator[int]:
    """Each cluster's most typical video, coarse and large clusters first.

    It comes with a few of its finest cluster, so that a walk down never ends at a lone preview.
    """
    mates, mates_start = ranked_members(partitions[0], scores[0])
    for level in reversed(range(len(partitions))):
        members, starts = ranked_members(partitions[level], scores[level])
        sizes = starts.diff()
        for cluster in sizes.argsort(descending=True, stable=True)[: int((sizes > 0).sum())]:
            row = int(members[starts[cluster]])
            finest = partitions[0, row]
            yield row
            yield from mates[mates_start[finest] : mates_start[finest + 1]][:_MATES].tolist()


def _level(collection: Collection, level: int, rows: list[int]) -> dict[str, Any]:
    """The clusters that hold a shown video. Their figures count all videos, shown or not."""
    labels = collection.partitions[level]
    members, starts = (each.tolist() for each in ranked_members(labels, torch.zeros(len(labels))))
    finer = collection.partitions[max(level - 1, 0)].tolist()
    clusters = {}
    for cluster in labels[rows].unique().tolist():
        inside = members[starts[cluster] : starts[cluster + 1]]
        figures: dict[str, Any] = {'size': len(inside), 'parts': len({finer[i] for i in inside})}
        if collection.labels:
            figures['labels'] = Counter(collection.labels[i] for i in inside).most_common(2)
        clusters[cluster] = figures
    return {'count': len(labels.unique()), 'clusters': clusters}


def _lay_out(features: Tensor) -> list[list[float]]:
    """t-SNE, scaled to the unit square."""
    # t-SNE divides by the spread, and a collapsed embedding has none.
    points = features.numpy() + np.random.default_rng(0).normal(0, 1e-6, features.shape)
    perplexity = min(30, (len(points) - 1) / 3)
    places = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    places = places.astype(float) - places.min(0)
    return (places / places.max(0).clip(1e-12)).round(4).tolist()
