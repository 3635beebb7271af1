"""The fitted probe, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

_ROWS_AT_ONCE = 4096
# With few rows a feature's own variance is noisy. The typical one counts as this many more rows.
_PRIOR_ROWS = 20


@dataclass(frozen=True)
class Standardizer:
    """Turns the encoders' features into rows of unit length, each by itself.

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
        means = []
        deviations = []
        for features in (video, image):
            if not features.size:
                continue
            variance = features.var(axis=0, dtype=np.float64)
            typical = np.median(variance[variance > 0]) if variance.any() else 1.0
            weight = _PRIOR_ROWS / (_PRIOR_ROWS + len(features))
            means.append(features.mean(axis=0, dtype=np.float64))
            deviations.append(np.sqrt((1 - weight) * variance + weight * typical))
        if not (video.size and image.size):
            video_share = 1.0 if video.size else 0.0
        mean = np.concatenate(means).astype(np.float32)
        return cls(mean, np.concatenate(deviations).astype(np.float32), video_share)

    def __call__(self, video: np.ndarray, image: np.ndarray) -> np.ndarray:
        """N × (V + I), from N × V and N × I."""
        rows = (np.concatenate([video, image], axis=1) - self.mean) / self.deviation
        streams = np.split(rows, [video.shape[1]], axis=1)  # views of `rows`
        for stream, share in zip(streams, (self.video_share, 1 - self.video_share), strict=True):
            stream *= share**0.5 / np.linalg.norm(stream, axis=1, keepdims=True).clip(min=1e-12)
        return rows


@dataclass(frozen=True)
class Probe:
    """Calibrated probabilities of K classes, and the label that they give.

    Args:
        classes: The K names.
        standardizer: Makes the rows that `weight` takes.
        weight: (V + I, K).
        bias: (K,).
        cuts: (K,), adding up to 1. The label is the class whose probability is the greatest
            multiple of its cut. With two classes, that is the one that is above its cut.

    Example:
        >>> scores = probe.scores(embeddings.video, embeddings.image)
        >>> [probe.classes[number] for number in probe.choose(scores)]
        ['calm', 'fight', 'calm']
    """

    classes: list[str]
    standardizer: Standardizer
    weight: np.ndarray
    bias: np.ndarray
    cuts: np.ndarray

    def scores(self, video: np.ndarray, image: np.ndarray) -> np.ndarray:
        """N × K probabilities, from features of N × V and N × I."""
        logits = np.empty((len(video), len(self.classes)))
        for start in range(0, len(video), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            logits[block] = self.standardizer(video[block], image[block]) @ self.weight + self.bias
        return softmax(logits)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """The number of each row's class."""
        return (scores / self.cuts).argmax(axis=1)

    def as_dict(self) -> dict[str, Any]:
        """Arrays, numbers and the classes' names, in one flat dict."""
        values = vars(self.standardizer) | vars(self)
        del values['standardizer']
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> 'Probe':
        standardizer = Standardizer(*(values[field.name] for field in fields(Standardizer)))
        return cls(
            values['classes'], standardizer, values['weight'], values['bias'], values['cuts']
        )


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
