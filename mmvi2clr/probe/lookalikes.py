"""Guessing which labelled videos are clips of one recording, where no list says so.

Held out one at a time, such a clip is named from its twin, and the probe seems better than it is.
"""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mmvi2clr.probe.linear import Standardizer

logger = logging.getLogger('mmvi2clr')

_NEIGHBOURS = 3
_NEAR = 0.4  # of the usual distance between two videos of one class
_ROWS_AT_ONCE = 512


def guess_sources(
    video: np.ndarray,
    image: np.ndarray,
    labels: Sequence[str],
    sources: np.ndarray,
    is_unknown: np.ndarray,
    video_share: float,
) -> np.ndarray:
    """`sources`, in which the rows whose recording is unknown share one with their lookalikes."""
    unknown = np.flatnonzero(is_unknown)
    if not unknown.size:
        return sources
    streams = (video[unknown], image[unknown])
    units = Standardizer.fitted(*streams, video_share)(*streams)
    groups = lookalike_groups(units, [labels[row] for row in unknown.tolist()])
    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) < len(unknown):
        logger.info(
            f'{len(unknown)} labelled videos seem to be cut from {len(firsts)} recordings, and are '
            'held out by those. Give --groups or a source column if you know their recordings.'
        )
    guessed = sources.copy()
    guessed[unknown] = sources[unknown[firsts[groups]]]
    return guessed


def lookalike_groups(rows: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """A number for each of N unit rows, equal for those that are far nearer to each other than
    two of one class usually are."""
    classes = np.unique(labels, return_inverse=True)[1]
    everyone = np.arange(len(rows))
    if len(rows) <= _NEIGHBOURS or np.bincount(classes).max() < 2:
        return everyone
    neighbours = []
    distances = []
    usual = []
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        block = everyone[first : first + _ROWS_AT_ONCE]
        apart = 1 - rows[block] @ rows.T
        apart[block - first, block] = np.inf
        nearest = apart.argpartition(_NEIGHBOURS, axis=1)[:, :_NEIGHBOURS].copy()
        neighbours.append(nearest)
        distances.append(np.take_along_axis(apart, nearest, axis=1))
        for row, own in zip(block, apart, strict=True):
            to_classmates = own[(classes == classes[row]) & (everyone != row)]
            if to_classmates.size:
                usual.append(np.median(to_classmates))
    is_near = np.concatenate(distances) < _NEAR * np.median(usual)
    pairs = (is_near.nonzero()[0], np.concatenate(neighbours)[is_near])
    links = coo_array((np.ones(is_near.sum()), pairs), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1]
