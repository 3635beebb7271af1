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
    """`pairs` holds both configs' hits for each seed."""
    marks = np.array([[list(hits) for hits in pair] for pair in pairs])
    both = (marks != UNREAD).all(1)
    lead = both * ((marks[:, 0] == '1') * 100.0 - (marks[:, 1] == '1') * 100.0)
    leads, counts = (np.bincount(sources, each.sum(0)) for each in (lead, both))
    leads, counts = leads[counts > 0], counts[counts > 0]
    return Difference(leads.sum() / counts.sum(), resampled_means(leads, counts, seed))


def averaged(differences: Sequence[Difference]) -> Difference:
    """Over data sets, which count equally and were resampled independently."""
    estimates, resampled = zip(*differences, strict=True)
    return Difference(float(np.mean(estimates)), np.mean(resampled, 0))
