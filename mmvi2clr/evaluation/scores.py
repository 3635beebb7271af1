"""The one protocol by which validation, `report`, `evaluate` and `benchmark` score features.

Queries search the videos that are not queries or, if all are, each other. Features are
standardised by what is searched, and no query searches its own source.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from mmvi2clr.evaluation.retrieval import nearest, standardize

RECALL_KS = (1, 5, 10, 20, 50)
KNN_K = 20
_FOLDS = 5
_RESAMPLES = 2000

Hits = dict[str, np.ndarray]
"""By the name of a score, whether each query succeeded."""


class Score(float):
    """A percentage, with the 95% interval from `low` to `high`."""

    low: float
    high: float


class Labelled(NamedTuple):
    """What is known of each row of features."""

    labels: Tensor
    sources: Tensor
    is_query: Tensor

    @property
    def in_gallery(self) -> Tensor:
        return self.is_query if self.is_query.all() else ~self.is_query


def all_hits(features: Tensor, rows: Labelled, rescale: bool = True) -> Hits:
    return {
        **retrieval_hits(features, rows, RECALL_KS, rescale),
        'linear': linear_hits(features, rows),
    }


def retrieval_hits(
    features: Tensor, rows: Labelled, ks: Sequence[int], rescale: bool = True
) -> Hits:
    """R@k, and kNN if `ks` reach that far. Without `rescale`, features are only centred."""
    queries, gallery = rows.is_query, rows.in_gallery
    reference = features[gallery]
    features = standardize(features, reference) if rescale else features - reference.mean(0)
    own = rows.sources[queries], rows.sources[gallery]
    neighbors = nearest(features[queries], features[gallery], max(ks), own)
    classes, numbers = rows.labels[gallery].unique(return_inverse=True)
    found, is_found, truth = numbers[neighbors], neighbors >= 0, rows.labels[queries]
    right = (classes[found] == truth[:, None]) & is_found
    hits = {f'R@{k}': right[:, :k].any(1) for k in ks}
    if max(ks) >= KNN_K:
        votes = torch.zeros(len(truth), len(classes))
        votes.scatter_add_(1, found[:, :KNN_K], is_found[:, :KNN_K].float())
        hits['kNN'] = classes[votes.argmax(1)] == truth  # the lowest class wins a tie
    return {name: hit.numpy() for name, hit in hits.items()}


def linear_hits(features: Tensor, rows: Labelled) -> np.ndarray:
    """A probe fitted on the gallery or, if all are queries, in five folds by source."""
    points, labels, is_query = features.numpy(), rows.labels.numpy(), rows.is_query.numpy()
    folds = [(~is_query, is_query)]
    if is_query.all():
        count = min(_FOLDS, len(rows.sources.unique()))
        folds = list(GroupKFold(count).split(points, groups=rows.sources)) if count > 1 else []
    right = np.zeros(len(labels), bool)
    for fitted, asked in folds:
        if len(set(labels[fitted])) == 1:
            right[asked] = labels[asked] == labels[fitted][0]
        else:
            right[asked] = (
                fit_probe(points[fitted], labels[fitted]).predict(points[asked]) == labels[asked]
            )
    return right[is_query]


def fit_probe(points: np.ndarray, labels: np.ndarray) -> Pipeline:
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)).fit(points, labels)


def scores_of(hits: Mapping[str, np.ndarray], sources: np.ndarray) -> dict[str, Score]:
    """`sources` are the queries'. With only one, the interval says nothing."""
    numbers = np.unique(sources, return_inverse=True)[1]
    sums = np.stack([np.bincount(numbers, 100.0 * hit) for hit in hits.values()], 1)
    bounds = np.percentile(resampled_means(sums, np.bincount(numbers)), [2.5, 97.5], axis=0)
    scores = {name: Score(100 * hit.mean()) for name, hit in hits.items()}
    for score, (low, high) in zip(scores.values(), bounds.T.tolist(), strict=True):
        score.low, score.high = (low, high) if len(sums) > 1 else (0.0, 100.0)
    return scores


def resampled_means(sums: np.ndarray, counts: np.ndarray, seed: int = 0) -> np.ndarray:
    """From each source's sum and count. Its clips succeed or fail together, so it is whole
    sources that are drawn, with replacement."""
    random = np.random.default_rng(seed)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    return np.array([sums[drawn].sum(0) / counts[drawn].sum() for drawn in draws])
