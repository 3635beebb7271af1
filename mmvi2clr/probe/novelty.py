"""How far a video lies from the labelled ones.

The distance is a Mahalanobis distance with a shrunk covariance: a video may differ from their
mean in the directions in which they differ among themselves. The features are not standardised,
which would hide just what the labelled videos have in common.
"""

from dataclasses import dataclass, replace

import numpy as np

from mmvi2clr.probe.fitting import HeldOut, folds_of
from mmvi2clr.probe.standardizer import ROWS_AT_ONCE, unit_length

_FOLDS = 5
_FAMILIAR = 0.95  # the share of held-out videos that get a novelty of at most 1
_MOST_ROWS = 1000
_MOST_DIRECTIONS = 128
_LEAST_SCALE = 0.05  # bfloat16 moves a unit row nearly this far


@dataclass(frozen=True)
class NoveltyDetector:
    """Gives each video a novelty. Above 1, it is unlike the labelled videos.

    Args:
        stream: Whose features it takes, 'video' or 'image'.
        mean: (D,) of the labelled videos' unit rows.
        directions: D × R, their principal directions, each shortened by how little they vary in it.
        scale: The distance that is a novelty of 1.
    """

    stream: str
    mean: np.ndarray
    directions: np.ndarray
    scale: float = 1.0

    def __call__(self, video: np.ndarray, image: np.ndarray) -> np.ndarray:
        """(N,), from features of N × V and N × I."""
        features = video if self.stream == 'video' else image
        squares = np.empty(len(features))
        for start in range(0, len(features), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            offsets = unit_length(features[block]) - self.mean
            explained = np.square(offsets @ self.directions).sum(axis=1)
            squares[block] = np.square(offsets).sum(axis=1) - explained
        return np.sqrt(squares.clip(min=0)) / self.scale


def fit_detector(
    video: np.ndarray, image: np.ndarray, video_share: float, held_out: HeldOut
) -> NoveltyDetector | None:
    """Scaled by how far each source lies from the others, so one source gives None.

    It takes the image encoder if that has a share, since that tells scenes apart far better.
    """
    stream, features = ('image', image) if video_share < 1 else ('video', video)
    rows = np.random.default_rng(0).permutation(len(features))[:_MOST_ROWS]
    folds = folds_of(held_out.labels, held_out.sources)[rows] % _FOLDS
    if len(set(folds)) < 2:
        return None
    distances = []
    for fold in np.unique(folds):
        held = features[rows[folds == fold]]
        distances.append(_unscaled(stream, features[rows[folds != fold]])(held, held))
    scale = float(np.quantile(np.concatenate(distances), _FAMILIAR, method='higher'))
    return replace(_unscaled(stream, features[rows]), scale=max(scale, _LEAST_SCALE))


def _unscaled(stream: str, features: np.ndarray) -> NoveltyDetector:
    rows = unit_length(features)
    mean = rows.mean(axis=0)
    offsets = rows - mean
    gram = (offsets @ offsets.T).astype(float)
    variances, vectors = (each[..., -_MOST_DIRECTIONS:] for each in np.linalg.eigh(gram))
    shrinkage = gram.diagonal().mean() + 1e-6
    directions = offsets.T @ (vectors / np.sqrt(variances + shrinkage))
    return NoveltyDetector(stream, mean.astype(np.float32), directions.astype(np.float32))


def capped(confidence: float, novelty: float, num_classes: int) -> float:
    """The label of a video that is unlike the labelled ones is no surer than a guess."""
    return min(confidence, 1 / num_classes) if novelty > 1 else confidence
