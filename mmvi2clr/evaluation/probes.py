"""Scores of frozen features, in percent."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from mmvi2clr.evaluation.retrieval import nearest, recall_at, standardize

RECALL_KS = (1, 5, 10, 20, 50)
KNN_K = 20
_FOLDS = 5


def split_scores(
    train: Tensor,
    train_labels: Tensor,
    val: Tensor,
    val_labels: Tensor,
    sources: Sequence[Tensor] | None = None,
) -> dict[str, float]:
    """R@k by CoCLR's protocol (each side centred, cosine), kNN on the same, and a linear probe.

    With both sides' `sources`, R@k and kNN leave out a query's own.
    """
    own = (sources[1], sources[0]) if sources else None
    neighbors = nearest(val - val.mean(0), train - train.mean(0), max(RECALL_KS), own)
    recalls = recall_at(neighbors, val_labels, train_labels, RECALL_KS)
    voters = neighbors[:, :KNN_K]
    classes, numbers = train_labels.unique(return_inverse=True)
    ballots = torch.zeros(len(val), len(classes)).scatter_add(
        1, numbers[voters], (voters >= 0) * 1.0
    )
    votes = classes[ballots.argmax(1)]  # the lowest class wins a tie
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        predicted = _classifier().fit(train.numpy(), train_labels.numpy()).predict(val.numpy())
    return {
        **{f'R@{k}': recall for k, recall in recalls.items()},
        'kNN': _accuracy(votes.numpy(), val_labels),
        'linear': _accuracy(predicted, val_labels),
    }


def group_scores(features: Tensor, labels: Tensor, groups: Tensor) -> dict[str, float]:
    """Scores that give nothing for recognising a video's source."""
    hits = group_hits(features, labels, groups)
    return {name: 100 * float(np.mean(hit)) for name, hit in hits.items()}


def group_hits(
    features: Tensor, labels: Tensor, groups: Tensor, rescale: bool = True
) -> dict[str, np.ndarray]:
    """For each video, whether its nearest in any other group has its class, and whether a linear
    probe in five folds by group finds it. Without `rescale`, retrieval only centres the features.
    """
    rows = standardize(features, features) if rescale else features - features.mean(0)
    neighbors = nearest(rows, rows, 1, (groups, groups))[:, 0]
    folds = GroupKFold(min(_FOLDS, len(torch.unique(groups))))
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        predicted = cross_val_predict(
            _classifier(), features.numpy(), labels.numpy(), groups=groups.numpy(), cv=folds
        )
    return {
        'cross-group R@1': ((labels[neighbors] == labels) & (neighbors >= 0)).numpy(),
        'linear': predicted == labels.numpy(),
    }


def link_purity(clusters: Tensor, labels: Tensor, groups: Tensor) -> float | None:
    """Of the videos whose cluster holds other groups, the mean share of those mates that have the
    video's class. None if no cluster does."""

    def alike(*columns: Tensor) -> Tensor:
        _, kind, counts = torch.stack(columns, 1).unique(
            dim=0, return_inverse=True, return_counts=True
        )
        return counts[kind]

    links = alike(clusters) - alike(clusters, groups)
    right = alike(clusters, labels) - alike(clusters, labels, groups)
    return 100 * float((right / links)[links > 0].mean()) if links.any() else None


def _classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))


def _accuracy(predicted: np.ndarray, labels: Tensor) -> float:
    return 100 * float(np.mean(predicted == labels.numpy()))
