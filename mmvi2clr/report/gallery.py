"""A hierarchy of clusters as the page's data: which videos to show, in what order, and where."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.footage.copies import Copy
from mmvi2clr.report.focus import focus_pictures
from mmvi2clr.report.listing import Lists, page_data
from mmvi2clr.report.page import write_page

MAX_VIDEOS = 1000
_RANDOM_SHARE = 0.2
_MATES = 4
_FEWEST_TO_MAP = 4
_FOCUS_EXAMPLES = 6


class Clustered(NamedTuple):
    """`partitions` is levels × N, finest first; `features` are unit rows; a label '' is none."""

    addresses: list[str]
    partitions: Tensor
    features: Tensor | None = None
    labels: list[str] | None = None


def write_gallery(
    clustered: Clustered,
    output: Path,
    skipped: dict[str, str],
    k: int | None,
    duplicates: Sequence[Copy] = (),
    *,
    lists: Lists = (),
    motion_pooled: bool = False,
) -> None:
    """With `k`, the coarsest partition has that many clusters. The labels came from `lists`."""
    data = gallery_data(clustered, output, duplicates, lists, motion_pooled)
    data['gallery']['k'] = k
    write_page('gallery.html', output, data, skipped)


def gallery_data(
    clustered: Clustered,
    page: Path,
    duplicates: Sequence[Copy] = (),
    lists: Lists = (),
    motion_pooled: bool = False,
) -> dict[str, Any]:
    addresses, partitions, features, labels = clustered
    scores = torch.zeros(partitions.shape)
    if features is not None:
        scores = torch.stack([typicality(features, clusters) for clusters in partitions])
    copies = [row for pair in duplicates[: MAX_VIDEOS // 20] for row in pair[:2]]
    shown_rows = choose_videos(partitions, scores, MAX_VIDEOS, copies)
    by_typicality = sorted(shown_rows, key=scores[-1].tolist().__getitem__, reverse=True)
    data, place_of = page_data(page, addresses, labels, lists, by_typicality, shown_rows)
    gallery, videos = data['gallery'], data['gallery']['videos']
    gallery['listed']['clusters'] = partitions[:, list(place_of)].tolist()
    videos.sort(key=lambda video: video['at'])
    for row, video in zip(shown_rows, videos, strict=True):
        video['clusters'] = partitions[:, row].tolist()
        video['typicality'] = [round(score, 4) for score in scores[:, row].tolist()]
    if features is not None and len(videos) >= _FEWEST_TO_MAP:
        for video, point in zip(videos, _lay_out(features[shown_rows]), strict=True):
            video['place'] = point

    focused = examples(videos, _FOCUS_EXAMPLES) if motion_pooled else []
    gallery |= {
        'levels': [_level(partitions, level, shown_rows) for level in range(len(partitions))],
        'duplicates': [
            [place_of[copy], place_of[original], round(alike, 3)]
            for copy, original, alike in duplicates
            if copy in place_of and original in place_of
        ],
        'focus': focus_pictures(data['root']['absolute'], focused),
        'ranked': features is not None,
        'mapped': 'place' in videos[0],
    }
    return data


def examples(videos: list[dict[str, Any]], count: int) -> list[str]:
    """The names of some readable ones, spread over the list."""
    readable = [video['name'] for video in videos if 'picture' in video]
    return readable[:: max(1, len(readable) // count)][:count]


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


def _level(partitions: Tensor, level: int, rows: list[int]) -> dict[str, Any]:
    """The clusters that hold a shown video. Their figures count all videos, shown or not."""
    labels = partitions[level]
    finer = partitions[max(level - 1, 0)]
    sizes = labels.bincount().tolist()
    parts = torch.stack([labels, finer]).unique(dim=1)[0].bincount().tolist()
    shown = labels[rows].unique().tolist()
    clusters = {cluster: {'size': sizes[cluster], 'parts': parts[cluster]} for cluster in shown}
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
