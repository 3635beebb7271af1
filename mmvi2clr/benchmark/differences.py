"""How far one config is ahead of another, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.benchmark.scores import UNREAD
from mmvi2clr.evaluation.scores import resampled_means


class Difference(NamedTuple):
    """In points: the estimate, and what it comes to in each resample of the sources."""

    estimate: float
    resampled: np.ndarray

    def __str__(self) -> str:
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return f'{self.estimate:+.1f} ({low:+.1f} to {high:+.1f})'


def paired(pairs: Sequence[tuple[str, str]], sources: np.ndarray, seed: int) -> Difference:
    """`pairs` holds both configs' hits for each seed, and `sources` each query's source."""
    leads = np.zeros(sources.max() + 1)
    counts = np.zeros(sources.max() + 1)
    for pair in pairs:
        ours, theirs = (np.array(list(marks)) for marks in pair)
        both_read = (ours != UNREAD) & (theirs != UNREAD)
        lead = 100 * ours[both_read].astype(int) - 100 * theirs[both_read].astype(int)
        np.add.at(leads, sources[both_read], lead)
        np.add.at(counts, sources[both_read], 1)
    leads = leads[counts > 0]
    counts = counts[counts > 0]
    return Difference(leads.sum() / counts.sum(), resampled_means(leads, counts, seed))


def averaged(differences: Sequence[Difference]) -> Difference:
    """Over data sets, which count equally and were resampled independently."""
    estimates, resampled = zip(*differences, strict=True)
    return Difference(float(np.mean(estimates)), np.mean(resampled, 0))
