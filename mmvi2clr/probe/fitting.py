"""Fitting a probe, and calibrating it on sources that it was not fitted on.

The probe is a ridge regression onto the classes. With few labels it is as accurate as logistic
regression, and it has a closed form, so ten folds cost little. Its raw scores are no
probabilities, and they favour the classes with the most labels. A temperature and a prior
correction, fitted on the held-out scores, mend both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.standardizer import Standardizer
from mmvi2clr.utils.errors import InputError

FOLDS = 10
_PENALTY = 0.3  # of squared weights, on unit rows
# What is expected of the log of the inverse temperature, and of the prior correction.
_PRIOR_MEANS = np.array([2.3, 0.8])
_PRIOR_DEVIATIONS = np.array([0.7, 0.25])
_CALIBRATION_ROWS = 5000  # ample for two numbers


@dataclass(frozen=True)
class HeldOut:
    """What probes that never saw a labelled row's source say of that row.

    Args:
        scores: N × K calibrated probabilities.
        labels: (N,) the number of each row's given class.
        sources: (N,) the number of each row's source.
        has_training_class: (N,) whether the rows that its probe was fitted on have its class.
    """

    scores: np.ndarray
    labels: np.ndarray
    sources: np.ndarray
    has_training_class: np.ndarray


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
    """
    classes = sorted(set(labels)) if classes is None else list(classes)
    if len(classes) < 2:
        raise InputError(f'The labels name {len(classes)} classes. Give two or more.')
    number_of = {name: number for number, name in enumerate(classes)}
    numbers = np.array([number_of[label] for label in labels])
    targets = np.eye(len(classes), dtype=np.float32)[numbers]
    sources = _in_order_of_appearance(np.asarray(sources))

    # A fold's raw scores are biased by the frequencies of the classes that it was fitted on.
    raw = np.zeros_like(targets)
    frequencies = np.zeros_like(targets)
    folds = folds_of(numbers, sources)
    for fold in np.unique(folds):
        held = folds == fold
        if not held.all():
            ridge = _ridge(video[~held], image[~held], targets[~held], video_share, penalty)
            raw[held] = ridge.standardizer(video[held], image[held]) @ ridge.weight + ridge.bias
            frequencies[held] = targets[~held].mean(axis=0)
    has_training_class = frequencies[np.arange(len(numbers)), numbers] > 0
    # A fold that lacks one of two classes says nothing.
    rows = np.flatnonzero(has_training_class & ((frequencies > 0).sum(axis=1) > 1))
    rows = np.random.default_rng(0).permutation(rows)[:_CALIBRATION_ROWS]
    inverse_temperature, prior_correction = _calibrate(raw[rows], frequencies[rows], numbers[rows])

    # The calibration holds all classes equally likely. The prior makes its probabilities those of
    # the labelled videos, and the thresholds take it out again for choosing a label.
    counts = np.bincount(numbers) + 1
    prior = counts / counts.sum()
    ridge = _ridge(video, image, targets, video_share, penalty)
    weight = (inverse_temperature * ridge.weight).astype(np.float32)
    bias = inverse_temperature * (ridge.bias - prior_correction * targets.mean(axis=0))
    bias = (bias + np.log(prior)).astype(np.float32)
    logits = inverse_temperature * (raw - prior_correction * frequencies) + np.log(prior)
    held_out = HeldOut(softmax(logits, axis=1), numbers, sources, has_training_class)
    return Probe(classes, ridge.standardizer, weight, bias, prior), held_out


def _in_order_of_appearance(names: np.ndarray) -> np.ndarray:
    """Numbers that stay the same when the videos move to another folder."""
    _, firsts, inverse = np.unique(names, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse]


def folds_of(labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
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
    inputs = standardizer(video, image)
    weights = 1 / (targets @ targets.sum(axis=0))
    weights /= weights.mean()
    mean_row = weights @ inputs / len(inputs)
    mean_target = weights @ targets / len(inputs)
    inputs -= mean_row
    inputs *= np.sqrt(weights)[:, None]
    outputs = (targets - mean_target) * np.sqrt(weights)[:, None]
    if len(inputs) < inputs.shape[1]:  # the smaller of two equivalent systems
        gram = inputs @ inputs.T + penalty * np.eye(len(inputs))
        weight = inputs.T @ np.linalg.solve(gram, outputs)
    else:
        scatter = inputs.T @ inputs + penalty * np.eye(inputs.shape[1])
        weight = np.linalg.solve(scatter, inputs.T @ outputs)
    return _Ridge(standardizer, weight, mean_target - mean_row @ weight)


def _calibrate(raw: np.ndarray, frequencies: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The inverse temperature t and the prior correction c for which the labels are likeliest
    under softmax(t × (raw - c × frequencies))."""
    best = _PRIOR_MEANS
    if len(set(labels)) > 1:
        weights = 1 / np.bincount(labels)[labels]
        # Together they weigh as much as the balanced set that would say as much (Kish's size).
        weights *= weights.sum() / np.square(weights).sum()

        def cost(values: np.ndarray) -> float:
            logs = log_softmax(np.exp(values[0]) * (raw - values[1] * frequencies), axis=1)
            nll = -weights @ logs[np.arange(len(labels)), labels]
            return nll + np.square((values - _PRIOR_MEANS) / _PRIOR_DEVIATIONS).sum() / 2

        best = minimize(cost, _PRIOR_MEANS, method='Nelder-Mead').x
    return float(np.exp(best[0])), float(best[1])
