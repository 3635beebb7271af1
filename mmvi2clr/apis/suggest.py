"""Which videos to label next, after TypiClust (Hacohen, Dekel and Weinshall, ICML 2022)."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans, MiniBatchKMeans
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.apis.few_labels import Lists, Probe, as_sequence, labels_for
from mmvi2clr.clustering.duplicates import principal_directions
from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.datasets.sources import matches_in, numbered
from mmvi2clr.utils.errors import InputError

_DIRECTIONS = 32
_SAMPLE = 10_000  # rows that give the directions, and that k-means takes whole
_MOST_CLUSTERS, _LEAST_MEAN_SIZE = 500, 5  # TypiClust's


def suggest(
    embeddings: Embeddings | str | Path,
    count: int = 40,
    *,
    labels: Lists | None = None,
    groups: str | None = None,
    seed: int = 0,
    video_root: str | Path | None = None,
    **listing: Any,
) -> list[str]:
    """The addresses of `count` videos that have no label yet, the most useful first.

    First come the typical videos of the clusters that have no label, each from a new source if
    its cluster has one. When clusters run out, those follow that a probe is least sure of.
    """
    if not isinstance(embeddings, Embeddings):
        embeddings = Embeddings.load(embeddings)
    given = labels_for(
        embeddings, [read_videos(f, video_root, **listing) for f in as_sequence(labels)]
    )
    is_taken = np.array(given) != ''
    if not 1 <= count <= (~is_taken).sum():
        raise InputError(f'{(~is_taken).sum()} videos have no label, so {count} cannot be chosen.')
    paths = embeddings.paths.tolist()
    sources = numbered(matches_in(paths, groups) if groups else paths)
    uses, chosen = np.bincount(sources, is_taken), []

    def take(candidates: np.ndarray) -> None:
        free = candidates[~is_taken[candidates]]
        chosen.append(row := int(free[uses[sources[free]].argmin()]))
        is_taken[row] = True
        uses[sources[row]] += 1

    has_probe, k = len(set(given) - {''}) > 1, int(is_taken.sum()) + count
    if has_probe:
        k = min(k, _MOST_CLUSTERS, max(1, len(paths) // _LEAST_MEAN_SIZE))
    points = _coarse_rows(embeddings, seed)
    for members in _clusters(points, k, seed):
        if len(chosen) < count and not is_taken[members].any():
            take(members)
    if len(chosen) < count:
        in_order = np.random.default_rng(seed).permutation(len(paths))
        if has_probe:
            scores = np.sort(Probe(embeddings, given).probabilities(np.arange(len(paths))))
            in_order = np.argsort(scores[:, -1] - scores[:, -2], kind='stable')
        while len(chosen) < count:
            take(in_order)
    return [embeddings.segments[row].address for row in chosen]


def _coarse_rows(embeddings: Embeddings, seed: int) -> Tensor:
    """The first principal directions hold what videos share, and the rest what tells one apart."""
    rows = np.arange(len(embeddings.paths))
    sample = np.random.default_rng(seed).permutation(rows)[:_SAMPLE]
    directions = principal_directions(embeddings.unit_rows(rows=sample), _DIRECTIONS)
    parts = np.array_split(rows, len(rows) // _SAMPLE + 1)
    return normalize(torch.cat([embeddings.unit_rows(rows=part) @ directions for part in parts]))


def _clusters(points: Tensor, k: int, seed: int) -> list[np.ndarray]:
    """Each one's rows, the most typical first. The largest cluster comes first."""
    method = KMeans if len(points) <= _SAMPLE else MiniBatchKMeans
    labels = method(k, n_init=10 if k < 100 else 1, random_state=seed).fit_predict(points.numpy())
    labels = torch.from_numpy(labels).long()
    members, starts = ranked_members(labels, typicality(points, labels))
    return sorted(filter(len, np.split(members.numpy(), starts[1:-1])), key=len, reverse=True)
