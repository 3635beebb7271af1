"""Scores of frozen features, in percent."""

import warnings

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
    train: Tensor, train_labels: Tensor, val: Tensor, val_labels: Tensor
) -> dict[str, float]:
    """R@k by CoCLR's protocol (each side centred, cosine), kNN on the same, and a linear probe."""
    neighbors = nearest(val - val.mean(0), train - train.mean(0), max(RECALL_KS))
    recalls = recall_at(neighbors, val_labels, train_labels, RECALL_KS)
    votes = train_labels[neighbors[:, :KNN_K]].mode(1).values  # the lowest class wins a tie
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        predicted = _classifier().fit(train.numpy(), train_labels.numpy()).predict(val.numpy())
    return {
        **{f'R@{k}': recall for k, recall in recalls.items()},
        'kNN': _accuracy(votes.numpy(), val_labels),
        'linear': _accuracy(predicted, val_labels),
    }


def group_scores(features: Tensor, labels: Tensor, groups: Tensor) -> dict[str, float]:
    """Scores that give nothing for recognising a video's source.

    For R@1 each video queries all other groups; the linear probe has five folds by group.
    """
    standard = standardize(features, features)
    neighbors = nearest(standard, standard, 1, (groups, groups))
    folds = GroupKFold(min(_FOLDS, len(torch.unique(groups))))
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        predicted = cross_val_predict(
            _classifier(), features.numpy(), labels.numpy(), groups=groups.numpy(), cv=folds
        )
    return {
        'cross-group R@1': recall_at(neighbors, labels, labels, [1])[1],
        'linear': _accuracy(predicted, labels),
    }


def _classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))


def _accuracy(predicted: np.ndarray, labels: Tensor) -> float:
    return 100 * float(np.mean(predicted == labels.numpy()))
