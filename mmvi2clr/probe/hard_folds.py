"""Folds of unlike scenes, and the video share that does best on them.

Labels from a few places let a probe learn the places. Holding out single recordings does not show
that, since others of the same place remain. Holding out half of each class's scenes does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist

from mmvi2clr.probe.fitting import HeldOut, fit_probe
from mmvi2clr.probe.interval import standard_error
from mmvi2clr.probe.standardizer import unit_length

_SHARES = (0.7, 1.0, 0.0)  # tried beside the default; the first of equals wins
_CLEAR_LEAD = 1.5  # standard errors
_MOST_FOR_WARD = 200  # sources of a class; it holds the distances of all pairs


class ShareTrial(NamedTuple):
    """A video share, and how it did on the hard folds.

    Attributes:
        share: The one to use.
        held_out: Its scores on those folds.
        luck: How much of its accuracy there may come from having been picked by it.
        accuracies: That of each share that was tried.
    """

    share: float
    held_out: HeldOut
    luck: float
    accuracies: dict[float, float]


def try_shares(
    video: np.ndarray,
    image: np.ndarray,
    labels: Sequence[str],
    sources: np.ndarray,
    scenes: np.ndarray,
    default: float,
    is_fixed: bool = False,
) -> ShareTrial:
    """Keeps the `default` share, unless another is clearly better on unlike scenes."""
    halves = unlike_halves(np.unique(labels, return_inverse=True)[1], sources, scenes)
    shares = [default, *_SHARES] if video.size and image.size else [float(video.size > 0)]
    held_out = {}
    hits = {}
    for share in dict.fromkeys(shares):
        probe, held_out[share] = fit_probe(video, image, labels, halves, share)
        hits[share] = (probe.choose(held_out[share].scores) == held_out[share].labels).astype(float)
    gains = {share: each - hits[shares[0]] for share, each in hits.items()}
    luck = {share: _CLEAR_LEAD * standard_error(gain, sources) for share, gain in gains.items()}
    best = shares[0] if is_fixed else max(gains, key=lambda each: gains[each].mean() - luck[each])
    accuracies = {share: float(each.mean()) for share, each in hits.items()}
    return ShareTrial(best, held_out[best], luck[best], accuracies)


def unlike_halves(labels: np.ndarray, sources: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    """1 for the rows in the part of each class that looks least like the rest, and else 0.

    Each class's sources are cut in two by Ward's linkage of their mean `scenes`. A source stays
    whole, and goes with the commonest of its classes.
    """
    ones = np.ones(len(sources), np.float32)
    means = unit_length(coo_array((ones, (sources, np.arange(len(sources))))) @ scenes)
    source_labels = np.ravel(coo_array((ones, (sources, labels))).tocsr().argmax(axis=1))
    sizes = np.bincount(sources)
    halves = np.zeros(len(means), int)
    for label in np.unique(source_labels):
        members = np.flatnonzero(source_labels == label)
        if len(members) > 1:
            sample = members[:: 1 + len(members) // _MOST_FOR_WARD]
            root = to_tree(linkage(means[sample], 'ward'))
            parts = [sample[node.pre_order()] for node in (root.left, root.right)]
            parts.sort(key=lambda part: -sizes[part].sum())
            centres = [means[part].mean(axis=0) for part in parts]
            halves[members] = cdist(means[members], centres).argmin(axis=1)
            halves[parts[0]], halves[parts[1]] = 0, 1
    return halves[sources]
