"""Which labels look wrong, going by a probe's held-out scores."""

from itertools import product

import numpy as np
from scipy.special import softmax

from mmvi2clr.probe.fitting import HeldOut
from mmvi2clr.probe.linear import Probe

_FEWEST_SOURCES_OF_A_CLASS = 4
_WRONG_SHARES = (0.01, 0.02, 0.05, 0.1)
_INVERSE_TEMPERATURES = (1, 1.4, 2, 3)
_SURE = 0.75


def suspected_errors(probe: Probe, held_out: HeldOut) -> np.ndarray:
    """The rows whose label is very likely wrong, the surest first.

    A label must look wrong both if all classes are equally likely and if they are as common as
    their labels. It is spared if its class has too few other sources to say what it looks like.
    """
    labels = held_out.labels
    pairs = np.unique(np.stack([labels, held_out.sources]), axis=1)
    rows = np.flatnonzero(np.bincount(pairs[0])[labels] >= _FEWEST_SOURCES_OF_A_CLASS)
    scores = held_out.scores[rows]
    chances = np.minimum(
        _chances_of_being_wrong(scores, labels[rows]),
        _chances_of_being_wrong(scores / (np.bincount(labels) + 1), labels[rows]),
    )
    is_suspect = (probe.choose(scores) != labels[rows]) & (chances > _SURE)
    return rows[is_suspect][np.argsort(-chances[is_suspect], kind='stable')]


def _chances_of_being_wrong(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By Bayes' rule, if some share of the labels was swapped for another class at random.

    That share is unknown, and so is how much those labels have blunted the scores. So each pair of
    guesses counts by how well it explains all the labels: if few are surprising, few are suspected.
    """
    evidence = []
    chances = []
    for wrong_share, inverse_temperature in product(_WRONG_SHARES, _INVERSE_TEMPERATURES):
        own = softmax(inverse_temperature * np.log(scores + 1e-300), axis=1)[
            np.arange(len(labels)), labels
        ]
        if_wrong = wrong_share * (1 - own) / (scores.shape[1] - 1)
        either_way = if_wrong + (1 - wrong_share) * own
        evidence.append(np.log(either_way).sum())
        chances.append(if_wrong / either_way)
    return softmax(evidence) @ np.array(chances)
