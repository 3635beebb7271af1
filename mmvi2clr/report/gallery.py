"""A hierarchy of clusters as the page's data: which videos to show, in what order, and where."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.clustering.duplicates import Duplicate
from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.report.page import write_page
from mmvi2clr.report.previews import previews

MAX_VIDEOS = 1000
MAX_LISTED = 250_000
_RANDOM_SHARE = 0.2
_MATES = 4
_FEWEST_TO_MAP = 4


@dataclass(frozen=True)
class Clustered:
    """Clustered videos. `partitions` is levels × N, finest first; `features` are unit rows.

    Among `labels`, '' is none.
    """

    root: str
    names: list[str]
    partitions: Tensor
    features: Tensor | None = None
    labels: list[str] | None = None

    @classmethod
    def of(
        cls,
        addresses: list[str],
        partitions: Tensor,
        features: Tensor | None = None,
        labels: list[str] | None = None,
    ) -> 'Clustered':
        root = ''.join(os.path.commonprefix(addresses).rpartition(os.sep)[:2])
        return cls(
            root, [each.removeprefix(root) for each in addresses], partitions, features, labels
        )

    def address(self, row: int) -> str:
        return os.path.join(self.root, self.names[row])


def write_gallery(
    clustered: Clustered,
    output: Path,
    skipped: dict[str, str],
    k: int | None,
    duplicates: Sequence[Duplicate] = (),
) -> None:
    """With `k`, the coarsest partition is the one of exactly that many clusters."""
    data = {'gallery': {**gallery_data(clustered, duplicates), 'k': k}}
    write_page('base.html', output, Path(clustered.root).name or 'Videos', data, skipped)


def gallery_data(clustered: Clustered, duplicates: Sequence[Duplicate] = ()) -> dict[str, Any]:
    partitions, features = clustered.partitions, clustered.features
    scores = torch.zeros(partitions.shape)
    if features is not None:
        scores = torch.stack([typicality(features, labels) for labels in partitions])
    copies = [row for pair in duplicates[: MAX_VIDEOS // 20] for row in pair[:2]]
    rows = choose_videos(partitions, scores, MAX_VIDEOS, copies)
    total = len(clustered.names)
    listed = list(range(total)) if total <= MAX_LISTED else rows
    place_of = {row: place for place, row in enumerate(listed)}
    pictures = previews([clustered.address(row) for row in rows])
    places = None if features is None or len(rows) < _FEWEST_TO_MAP else _lay_out(features[rows])
    videos = [
        {
            'row': row,
            'at': place_of[row],
            'name': clustered.names[row],
            'label': clustered.labels and clustered.labels[row],
            'clusters': partitions[:, row].tolist(),
            'typicality': [round(score, 4) for score in scores[:, row].tolist()],
            'place': places and places[number],
            **picture,
        }
        for number, (row, picture) in enumerate(zip(rows, pictures, strict=True))
    ]
    return {
        'total': total,
        'listed': _listed(clustered, listed),
        'duplicates': [
            [place_of[copy], place_of[original], round(alike, 3)]
            for copy, original, alike in duplicates
            if copy in place_of and original in place_of
        ],
        'videos': videos,
        'levels': [_level(clustered, level, rows) for level in range(len(partitions))],
        'ranked': features is not None,
        'mapped': places is not None,
        'labelled': clustered.labels is not None,
    }


def _listed(clustered: Clustered, rows: list[int]) -> dict[str, Any]:
    """The videos that can be found and labelled, with a preview or without."""
    names = [clustered.names[row] for row in rows]
    identity = '\0'.join([clustered.root, *names]).encode(errors='surrogateescape')
    return {
        'id': hashlib.sha256(identity).hexdigest()[:16],
        'root': os.path.join(clustered.root, ''),
        'names': names,
        'labels': [clustered.labels[row] for row in rows] if clustered.labels else [],
        'clusters': clustered.partitions[:, rows].tolist(),
    }


def choose_videos(
    partitions: Tensor, scores: Tensor, limit: int, wanted: Sequence[int] = ()
) -> list[int]:
    """All rows, or `limit` of them: most for the clusters that they stand for, some at random."""
    total = partitions.shape[1]
    if total <= limit:
        return list(range(total))
    chosen = set(wanted)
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


def _level(clustered: Clustered, level: int, rows: list[int]) -> dict[str, Any]:
    """The clusters that hold a shown video. Their figures count all videos, shown or not."""
    labels = clustered.partitions[level]
    members, starts = (each.tolist() for each in ranked_members(labels, torch.zeros(len(labels))))
    finer = clustered.partitions[max(level - 1, 0)].tolist()
    clusters = {}
    for cluster in labels[rows].unique().tolist():
        inside = members[starts[cluster] : starts[cluster + 1]]
        figures: dict[str, Any] = {'size': len(inside), 'parts': len({finer[i] for i in inside})}
        if clustered.labels:
            figures['labels'] = Counter(
                filter(None, (clustered.labels[i] for i in inside))
            ).most_common(2)
        clusters[cluster] = figures
    return {'count': len(labels.unique()), 'clusters': clusters}


def _lay_out(features: Tensor) -> list[list[float]]:
    """t-SNE, scaled to the unit square."""
    from sklearn.manifold import TSNE

    # t-SNE divides by the spread, and a collapsed embedding has none.
    points = features.numpy() + np.random.default_rng(0).normal(0, 1e-6, features.shape)
    perplexity = min(30, (len(points) - 1) / 3)
    places = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    places = places.astype(float) - places.min(0)
    return (places / places.max(0).clip(1e-12)).round(4).tolist()
