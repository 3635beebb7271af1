"""Which videos to label next, after TypiClust (Hacohen, Dekel and Weinshall, ICML 2022)."""

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils.extmath import randomized_svd

from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.probe.standardizer import unit_length

_DIRECTIONS = 32
_SAMPLE = 10_000  # rows that give the directions, and that k-means takes whole
_MOST_CLUSTERS = 500  # TypiClust's
_LEAST_MEAN_SIZE = 5  # TypiClust's


def choose_rows(
    embeddings: Embeddings,
    count: int,
    labels: list[str],
    is_taken: np.ndarray,
    sources: np.ndarray,
    seed: int,
) -> list[int]:
    """`count` rows that are not taken, or as many as there are, the most useful first.

    Each row has one of `labels`, which is '' for none, and the number of its recording in
    `sources`.
    """
    count = min(count, int((~is_taken).sum()))
    if not count:
        return []
    is_taken = is_taken.copy()
    taken_by_source = np.bincount(sources, weights=is_taken)
    chosen: list[int] = []

    def take_first_from_rarest_source(rows: np.ndarray) -> None:
        free = rows[~is_taken[rows]]
        row = int(free[taken_by_source[sources[free]].argmin()])
        chosen.append(row)
        is_taken[row] = True
        taken_by_source[sources[row]] += 1

    can_fit_probe = len(set(labels) - {''}) > 1
    k = int(is_taken.sum()) + count
    if can_fit_probe:
        k = min(k, _MOST_CLUSTERS, max(1, len(labels) // _LEAST_MEAN_SIZE))
    for members in _clusters(_reduce_with_pca(embeddings, seed), k, seed):
        if len(chosen) < count and not is_taken[members].any():
            take_first_from_rarest_source(members)
    if len(chosen) == count:
        return chosen

    if can_fit_probe:
        rows = np.flatnonzero(np.array(labels) != '')
        video, image = embeddings.video, embeddings.image
        given = [labels[row] for row in rows]
        probe, _ = fit_probe(video[rows], image[rows], given, sources[rows], embeddings.video_share)
        scores = np.sort(probe.scores(video, image) / probe.thresholds)
        scores /= scores.sum(axis=1, keepdims=True)
        margins = scores[:, -1] - scores[:, -2]
        in_order = np.argsort(margins, kind='stable')
    else:
        in_order = np.random.default_rng(seed).permutation(len(labels))
    while len(chosen) < count:
        take_first_from_rarest_source(in_order)
    return chosen


def _reduce_with_pca(embeddings: Embeddings, seed: int) -> np.ndarray:
    """The first principal directions hold what videos share, and the rest what tells one apart."""
    rows = np.arange(len(embeddings.paths))
    sample = embeddings.unit_features(rows=np.random.default_rng(seed).permutation(rows)[:_SAMPLE])
    directions, _, _ = randomized_svd(sample.T, _DIRECTIONS, random_state=seed)
    parts = np.array_split(rows, len(rows) // _SAMPLE + 1)
    reduced = [embeddings.unit_features(rows=part) @ directions for part in parts]
    return unit_length(np.concatenate(reduced))


def _clusters(points: np.ndarray, k: int, seed: int) -> list[np.ndarray]:
    """Each one's rows, the most typical first. The largest cluster comes first."""
    method = KMeans if len(points) <= _SAMPLE else MiniBatchKMeans
    labels = method(k, n_init=10 if k < 100 else 1, random_state=seed).fit_predict(points)
    clusters = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        typicality = points[members] @ points[members].mean(axis=0)
        clusters.append(members[np.argsort(-typicality, kind='stable')])
    return sorted(clusters, key=len, reverse=True)
