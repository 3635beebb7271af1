"""The fitted probe, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import softmax

from mmvi2clr.probe.standardizer import ROWS_AT_ONCE, Standardizer


@dataclass(frozen=True)
class Probe:
    """Calibrated probabilities of K classes, and the label that they give.

    Args:
        classes: The K names.
        standardizer: Makes the rows that `weight` takes.
        weight: (V + I, K).
        bias: (K,).
        thresholds: (K,), adding up to 1. The label is the class whose probability is the greatest
            multiple of its threshold. With two classes, that is the one that is above it.
    """

    classes: list[str]
    standardizer: Standardizer
    weight: np.ndarray
    bias: np.ndarray
    thresholds: np.ndarray

    def scores(self, video: np.ndarray, image: np.ndarray) -> np.ndarray:
        """N × K probabilities, from features of N × V and N × I."""
        logits = np.empty((len(video), len(self.classes)))
        for start in range(0, len(video), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            logits[block] = self.standardizer(video[block], image[block]) @ self.weight + self.bias
        return softmax(logits, axis=1)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """The number of each row's class."""
        return (scores / self.thresholds).argmax(axis=1)

    def as_dict(self) -> dict[str, Any]:
        """Arrays, numbers and the classes' names, in one flat dict."""
        values = vars(self.standardizer) | vars(self)
        del values['standardizer']
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> 'Probe':
        standardizer = Standardizer(*(values[field.name] for field in fields(Standardizer)))
        return cls(
            values['classes'], standardizer, values['weight'], values['bias'], values['thresholds']
        )
