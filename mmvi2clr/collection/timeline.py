"""Splitting recordings into their activities, without labels."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import torch

from mmvi2clr.clustering.pca import reduce_with_pca
from mmvi2clr.clustering.temporal import activities_across
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment


class Activity(NamedTuple):
    """A stretch of a recording, in seconds, that belongs to one cluster."""

    video: str
    start: float
    end: float
    cluster: int


def find_activities(
    embeddings: Embeddings, k: int | None, as_paper: bool = False
) -> tuple[np.ndarray, list[Activity]]:
    """The cluster of each window, and the stretches that the windows make."""
    if not np.isfinite(embeddings.ends).all():
        raise InputError('A timeline needs windows. Embed the recordings with --window SECONDS.')
    segments = embeddings.segments
    if k is not None and not 1 <= k <= len(segments):
        raise InputError(f'{len(segments)} readable windows cannot make {k} clusters.')
    in_time = sorted(range(len(segments)), key=lambda row: segments[row])
    recordings = [list(rows) for _, rows in groupby(in_time, key=lambda row: segments[row].path)]
    middles = torch.from_numpy((embeddings.starts + embeddings.ends) / 2)
    if not as_paper:
        # Standardised over a few recordings, their longest activity would be mere noise.
        features = reduce_with_pca(torch.from_numpy(embeddings.joint))
    elif embeddings.video.size and embeddings.image.size:
        features = torch.from_numpy(embeddings.joint)
    else:  # The paper takes the means of one encoder's features as they are, not of unit rows.
        features = torch.from_numpy(np.hstack([embeddings.video, embeddings.image]))
    rows_of_each = [torch.tensor(rows) for rows in recordings]
    clusters = activities_across(features, middles, rows_of_each, k, as_paper).numpy()
    activities = []
    for rows in recordings:
        activities += _join_windows([segments[row] for row in rows], clusters[rows].tolist())
    return clusters, activities


def _join_windows(windows: list[Segment], clusters: list[int]) -> list[Activity]:
    """Neighbours meet half-way. A gap wider than the usual one, as of a lost window, stays."""
    activities = [Activity(*windows[0], clusters[0])]
    gaps = [later.start - earlier.end for earlier, later in pairwise(windows)]
    if not gaps:
        return activities
    usual_gap = max(0, float(np.median(gaps))) + 1e-3
    for window, cluster, gap in zip(windows[1:], clusters[1:], gaps, strict=True):
        last = activities[-1]
        border = round(window.start - gap / 2, 6)
        if gap > usual_gap:
            activities.append(Activity(*window, cluster))
        elif cluster == last.cluster:
            activities[-1] = last._replace(end=max(last.end, window.end))
        elif last.start < border < window.end:
            activities[-1] = last._replace(end=border)
            activities.append(Activity(window.path, border, window.end, cluster))
    return activities
