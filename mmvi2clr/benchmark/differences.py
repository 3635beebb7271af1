"""How far one config is ahead of another, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.benchmark.scores import UNREAD

_RESAMPLES = 2000


class Difference(NamedTuple):
    """In points: the estimate, and what it comes to in each resample of the sources."""

    estimate: float
    resampled: np.ndarray

    def __str__(self) -> str:
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return f'{self.estimate:+.1f} ({low:+.1f} to {high:+.1f})'


def paired(pairs: Sequence[tuple[str, str]], sources: np.ndarray, seed: int) -> Difference:
    """`pairs` holds both configs' hits for each seed. Clips of one source succeed or fail
    together, so it is whole sources that are drawn, with replacement."""
    marks = np.array([[list(hits) for hits in pair] for pair in pairs])
    both = (marks != UNREAD).all(1)
    lead = both * ((marks[:, 0] == '1') * 100.0 - (marks[:, 1] == '1') * 100.0)
    leads, counts = (np.bincount(sources, each.sum(0)) for each in (lead, both))
    leads, counts = leads[counts > 0], counts[counts > 0]
    random = np.random.default_rng(seed)
    draws = (random.integers(len(leads), size=len(leads)) for _ in range(_RESAMPLES))
    resampled = [leads[drawn].sum() / counts[drawn].sum() for drawn in draws]
    return Difference(leads.sum() / counts.sum(), np.array(resampled))


def averaged(differences: Sequence[Difference]) -> Difference:
    """Over data sets, which count equally and were resampled independently."""
    estimates, resampled = zip(*differences, strict=True)
    return Difference(float(np.mean(estimates)), np.mean(resampled, 0))
