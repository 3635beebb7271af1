"""Frames of more than 8 bits, such as thermal ones, on one 8-bit scale for their whole video."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from mmvi2clr.video.base import BadFile
from mmvi2clr.video.identity import cache_key

Range = tuple[float, float]

_SAMPLED_FRAMES = 32
_MOST_REMEMBERED = 4096
_remembered: dict[str, Range] = {}


def range_in_use(
    path: str, length: int, read: Callable[[Sequence[int]], Iterable[np.ndarray]]
) -> Range:
    """The values to show as black and as white, from frames that `read` gives by their numbers."""
    key = cache_key(path)
    if key not in _remembered:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        numbers = np.unique(np.linspace(0, length - 1, _SAMPLED_FRAMES).round().astype(int))
        _remembered[key] = _extremes(read(numbers.tolist()))
    return _remembered[key]


def stretch_to_8_bits(values: np.ndarray, in_use: Range) -> np.ndarray:
    black, white = in_use
    levels = (values.astype(np.float32) - black) * (255 / (white - black))
    return np.nan_to_num(levels).clip(0, 255).round().astype(np.uint8)


def _extremes(frames: Iterable[np.ndarray]) -> Range:
    import cv2

    black = math.inf
    white = -math.inf
    with suppress(BadFile):  # Damage costs only the clips that it touches.
        for frame in frames:
            values = np.ascontiguousarray(frame, np.float32)
            # Sensors have dead and hot pixels, which must not set the scale. They vanish in the
            # median of their neighbourhood.
            padded = cv2.copyMakeBorder(values, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
            smooth = cv2.medianBlur(padded, 3)[1:-1, 1:-1]
            finite = smooth[np.isfinite(smooth)]
            black = min(black, float(finite.min(initial=math.inf)))
            white = max(white, float(finite.max(initial=-math.inf)))
    if black < white:
        return black, white
    flat = black if math.isfinite(black) else 0.0
    return flat - 1, flat + 1  # A flat scene is grey, and whatever differs from it stands out.
