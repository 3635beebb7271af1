"""Turning the two streams' features into rows that can be compared."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

Table = TypeVar('Table', np.ndarray, 'Tensor')

ROWS_AT_ONCE = 4096
# With few rows a feature's own variance is noisy. The typical one counts as this many more rows.
_PRIOR_ROWS = 20


@dataclass(frozen=True)
class Standardizer:
    """Makes rows of unit length, whose dot product is the streams' weighted cosine similarities.

    Backbone features share a large mean, which would make all videos alike, so each is centred
    and scaled first. A single table of features is a `video` beside an `image` of width 0.

    Args:
        mean: (V + I,) of the video encoder's features, and then of the image encoder's.
        deviation: (V + I,) likewise.
        video_share: The share of a row's squared length that the video encoder gets.
    """

    mean: np.ndarray
    deviation: np.ndarray
    video_share: float

    @classmethod
    def fitted(cls, video: np.ndarray, image: np.ndarray, video_share: float) -> 'Standardizer':
        """From N × V and N × I. A stream of width 0 gets no share."""
        statistics = [_mean_and_deviation(each) for each in (video, image) if each.size]
        if not (video.size and image.size):
            video_share = 1.0 if video.size else 0.0
        mean, deviation = np.concatenate(statistics, axis=1, dtype=np.float32)
        return cls(mean, deviation, video_share)

    def __call__(self, video: np.ndarray, image: np.ndarray) -> np.ndarray:
        """N × (V + I) float32. A stream with no share gives zeros, and may have a width of 0."""
        rows = np.zeros((len(video), len(self.mean)), np.float32)
        for features, columns, share in self.streams(video, image):
            for start in range(0, len(rows), ROWS_AT_ONCE):
                block = slice(start, start + ROWS_AT_ONCE)
                scaled = (features[block] - self.mean[columns]) / self.deviation[columns]
                rows[block, columns] = unit_length(scaled) * share**0.5
        return rows

    def streams(self, video: Table, image: Table) -> list[tuple[Table, slice, float]]:
        """Those of the two that have a share, with their columns in a row and that share."""
        width = len(self.mean)
        both = [
            (video, slice(0, int(video.shape[1])), self.video_share),
            (image, slice(width - int(image.shape[1]), width), 1 - self.video_share),
        ]
        return [(features, columns, share) for features, columns, share in both if share]


def unit_length(rows: np.ndarray) -> np.ndarray:
    """A row of zeros stays one."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def _mean_and_deviation(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column, without a copy of the table."""
    mean = features.mean(axis=0, dtype=np.float64)
    variance = np.zeros(len(mean))
    for start in range(0, len(features), ROWS_AT_ONCE):
        centred = features[start : start + ROWS_AT_ONCE] - mean.astype(features.dtype)
        variance += np.square(centred).sum(axis=0, dtype=np.float64) / len(features)
    typical = np.median(variance[variance > 0]) if variance.any() else 1.0
    weight = _PRIOR_ROWS / (_PRIOR_ROWS + len(features))
    return mean, np.sqrt((1 - weight) * variance + weight * typical)
