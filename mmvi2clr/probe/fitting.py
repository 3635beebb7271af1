"""Fitting a probe, and calibrating it on sources that it was not fitted on.

The probe is a ridge regression onto the classes. With few labels it is as accurate as logistic
regression, and it has a closed form, so ten folds cost little. Its raw scores are no
probabilities, and they lean towards the classes with the most labels. Two numbers, fitted on the
held-out scores, mend both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from mmvi2clr.probe.linear import Probe, Standardizer, softmax
from mmvi2clr.utils.errors import InputError

FOLDS = 10
_PENALTY = 0.3  # of squared weights, on unit rows
# The mean and the deviation of what is expected before any held-out score is seen.
_LOG_SHARPNESS = (2.3, 0.7)
_LEAN = (0.8, 0.25)


@dataclass(frozen=True)
class HeldOut:
    """What probes that never saw a labelled row's source say of that row.

    Args:
        scores: N × K calibrated probabilities.
        labels: (N,) the number of each row's given class.
        sources: (N,) the number of each row's source.
        is_known: (N,) whether another source has the row's class, so that it could be found.
    """

    scores: np.ndarray
    labels: np.ndarray
    sources: np.ndarray
    is_known: np.ndarray


class _Ridge(NamedTuple):
    standardizer: Standardizer
    weight: np.ndarray
    bias: np.ndarray


def fit_probe(
    video: np.ndarray,
    image: np.ndarray,
    labels: Sequence[str],
    sources: Sequence[str] | np.ndarray,
    video_share: float,
    classes: Sequence[str] | None = None,
    penalty: float = _PENALTY,
) -> tuple[Probe, HeldOut]:
    """Fits a probe that finds rare classes as readily as common ones.

    Args:
        video: N × V features of the labelled rows. V may be 0.
        image: N × I likewise.
        labels: Each row's class.
        sources: Each row's recording. A source is held out as a whole.
        video_share: How much the video encoder counts.
        classes: The order of the classes, each of which needs a row. By default they are sorted.
        penalty: Of the squared weights. Rows that nearly repeat each other need a greater one.

    Example:
        >>> probe, held_out = fit_probe(video, image, labels, sources, video_share=0.4)
    """
    classes = sorted(set(labels)) if classes is None else list(classes)
    if len(classes) < 2:
        raise InputError(f'The labels name {len(classes)} classes. Give two or more.')
    number_of = {name: number for number, name in enumerate(classes)}
    numbers = np.array([number_of[label] for label in labels])
    targets = np.eye(len(classes))[numbers]
    sources = _in_order_of_appearance(np.asarray(sources))

    # A fold's raw scores lean by the shares of the classes in the rows that it was fitted on.
    raw = np.zeros_like(targets)
    shares = np.zeros_like(targets)
    folds = _folds(numbers, sources)
    for fold in np.unique(folds):
        held = folds == fold
        if not held.all():
            ridge = _ridge(video[~held], image[~held], targets[~held], video_share, penalty)
            raw[held] = ridge.standardizer(video[held], image[held]) @ ridge.weight + ridge.bias
            shares[held] = targets[~held].mean(axis=0)
    is_known = shares[np.arange(len(numbers)), numbers] > 0
    # A fold that lacks one of two classes says nothing.
    is_telling = is_known & ((shares > 0).sum(axis=1) > 1)
    sharpness, lean = _calibrate(raw[is_telling], shares[is_telling], targets[is_telling])

    # The calibration holds all classes equally likely. The prior makes its probabilities those of
    # the labelled videos, and the cuts take it out again for choosing a label.
    counts = targets.sum(axis=0) + 1
    prior = counts / counts.sum()
    ridge = _ridge(video, image, targets, video_share, penalty)
    weight = (sharpness * ridge.weight).astype(np.float32)
    bias = sharpness * (ridge.bias - lean * targets.mean(axis=0)) + np.log(prior)
    probe = Probe(classes, ridge.standardizer, weight, bias.astype(np.float32), prior)
    scores = softmax(sharpness * (raw - lean * shares) + np.log(prior))
    return probe, HeldOut(scores, numbers, sources, is_known)


def _in_order_of_appearance(names: np.ndarray) -> np.ndarray:
    """Numbers that stay the same when the videos move to another folder."""
    _, firsts, inverse = np.unique(names, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse]


def _folds(labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Each row's fold. Sources are dealt out in turn, class by class, so that every class is
    spread over the folds. A source goes with the rarest of its classes."""
    rarity = np.bincount(labels).argsort(kind='stable').argsort()
    rarest = np.full(sources.max() + 1, len(rarity))
    np.minimum.at(rarest, sources, rarity[labels])
    turns = rarest.argsort(kind='stable').argsort()
    return turns[sources] % FOLDS


def _ridge(
    video: np.ndarray, image: np.ndarray, targets: np.ndarray, share: float, penalty: float
) -> _Ridge:
    """Each class weighs the same in all, however many rows it has."""
    standardizer = Standardizer.fitted(video, image, share)
    rows = standardizer(video, image)
    weights = 1 / (targets @ targets.sum(axis=0))
    weights = (weights / weights.mean()).astype(np.float32)
    mean_row = weights @ rows / len(rows)
    mean_target = weights @ targets / len(rows)
    inputs = (rows - mean_row) * np.sqrt(weights)[:, None]
    outputs = (targets - mean_target) * np.sqrt(weights)[:, None]
    if len(inputs) < inputs.shape[1]:  # the smaller of two equivalent systems
        gram = inputs @ inputs.T + penalty * np.eye(len(inputs))
        weight = inputs.T @ np.linalg.solve(gram, outputs)
    else:
        scatter = inputs.T @ inputs + penalty * np.eye(inputs.shape[1])
        weight = np.linalg.solve(scatter, inputs.T @ outputs)
    return _Ridge(standardizer, weight, mean_target - mean_row @ weight)


def _calibrate(raw: np.ndarray, shares: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The `sharpness` and `lean` for which softmax(sharpness × (raw - lean × shares)) fits best."""
    if np.count_nonzero(targets.any(axis=0)) < 2:
        return float(np.exp(_LOG_SHARPNESS[0])), _LEAN[0]
    weights = 1 / (targets @ targets.sum(axis=0))
    # Together they weigh as much as the balanced set that would say as much (Kish's sample size).
    weights *= weights.sum() / np.square(weights).sum()

    def cost(values: np.ndarray) -> float:
        log_sharpness, lean = values
        scores = softmax(np.exp(log_sharpness) * (raw - lean * shares))
        surprise = -weights @ np.log((scores * targets).sum(axis=1) + 1e-12)
        priors = np.array([_LOG_SHARPNESS, _LEAN])
        return surprise + np.square((values - priors[:, 0]) / priors[:, 1]).sum() / 2

    log_sharpness, lean = minimize(cost, [_LOG_SHARPNESS[0], _LEAN[0]], method='Nelder-Mead').x
    return float(np.exp(log_sharpness)), float(lean)
