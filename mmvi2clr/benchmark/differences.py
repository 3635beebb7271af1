"""How far one config is ahead of another, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.benchmark.scores import UNREAD
from mmvi2clr.probe.interval import NORMAL_95, standard_error


class Difference(NamedTuple):
    """In points."""

    estimate: float
    standard_error: float

    def __str__(self) -> str:
        margin = NORMAL_95 * self.standard_error
        low, high = self.estimate - margin, self.estimate + margin
        return f'{self.estimate:+.1f} ({low:+.1f} to {high:+.1f})'


def paired(pairs: Sequence[tuple[str, str]], sources: np.ndarray) -> Difference:
    """`pairs` holds both configs' hits for each seed, and `sources` each query's source."""
    ours, theirs = (np.array(list(map(list, side))) for side in zip(*pairs, strict=True))
    both_read = (ours != UNREAD) & (theirs != UNREAD)
    leads = 100 * (ours[both_read].astype(int) - theirs[both_read].astype(int))
    sources = np.broadcast_to(sources, both_read.shape)[both_read]
    return Difference(leads.mean(), standard_error(leads, sources))


def averaged(differences: Sequence[Difference]) -> Difference:
    """Over data sets, which count equally and are independent."""
    estimates, errors = np.transpose(differences)
    return Difference(estimates.mean(), float(np.linalg.norm(errors)) / len(errors))
