"""What a video's frames look like, in about a kilobyte a second: tiny frames, and its colours.

A decoder process runs `_measure`, so this file must stay light to import.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.cache import RowCache
from mmvi2clr.video.base import TimedVideo, UnreadableVideo
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel, run
from mmvi2clr.video.segments import Segment

FPS = 25
STEP = 3  # frames from one thumbnail to the next
SIDE = 12
STILL = 0.3  # grey levels of change, up to which a codec may have made them
EXCERPT_SECONDS = 10
_VERSION = '3'  # Raise it when a fingerprint changes, or the cache keeps the old ones.
_DECODED_SIDE = 128
_FRAMES_AT_ONCE = 750
_BLACK = 24
_LEVELS = (3, 6, 11, 11)  # horizontal bands, then levels of brightness and of the two chromas
_NUM_COLOURS = int(np.prod(_LEVELS))


class Fingerprint(NamedTuple):
    """`colours` is the root of a histogram, and `thumbnails` is T x SIDE² grey. Both are uint8."""

    colours: np.ndarray
    thumbnails: np.ndarray

    @property
    def moves(self) -> bool:
        """Where nothing moves, a copy cannot be told from another take before the same camera."""
        return _motion(self.thumbnails) > STILL


def fingerprint(address: str) -> Fingerprint:
    """Raises `UnreadableVideo`."""
    return _unpacked(_packed(address))


def fingerprints(segments: Sequence[Segment]) -> list[Fingerprint | None]:
    """None for an unreadable video. They are cached."""
    from mmvi2clr.utils.progress import track

    cache = RowCache('fingerprints', {'fingerprint': _VERSION})
    addresses = [segment.address for segment in segments]
    keys = list(map(cache_key, addresses))
    known = cache.read(keys)
    missing = {key: address for key, address in zip(keys, addresses, strict=True) if key}
    missing = {key: address for key, address in missing.items() if key not in known}
    results = track(in_parallel(_packed, missing.values()), 'Looking for copies', len(missing))
    for key, result in zip(missing, results, strict=True):
        if not isinstance(result, UnreadableVideo):
            known[key] = result
            cache.add(key, result)
    cache.flush()
    return [_unpacked(known[key]) if key in known else None for key in keys]


def liveliest_part(thumbnails: np.ndarray) -> np.ndarray:
    """The `EXCERPT_SECONDS` in which most moves, or all of a shorter video."""
    length = EXCERPT_SECONDS * FPS // STEP + 1
    starts = range(0, max(0, len(thumbnails) - length) + 1, length // 2)
    return max((thumbnails[start : start + length] for start in starts), key=_motion)


def without_brightness(thumbnails: np.ndarray) -> np.ndarray:
    return thumbnails.astype(np.float32) - thumbnails.mean(1, np.float32, keepdims=True)


def _motion(thumbnails: np.ndarray) -> float:
    return float(np.sqrt(without_brightness(thumbnails).var(0).mean()))


def _packed(address: str) -> np.ndarray:
    return run(_measure, address, timeout=DEFAULT_TIMEOUT, decoder='pyav')


def _unpacked(row: np.ndarray) -> Fingerprint:
    return Fingerprint(row[:_NUM_COLOURS], row[_NUM_COLOURS:].reshape(-1, SIDE * SIDE))


def _measure(video: TimedVideo) -> np.ndarray:
    import cv2

    frames = video.frames(range(video.length), (_DECODED_SIDE, _DECODED_SIDE))
    counts = np.zeros(_NUM_COLOURS)
    tiny = []
    while some := list(islice(frames, _FRAMES_AT_ONCE)):
        brightest = np.mean(some[:: FPS // 2], axis=0).max(axis=2)
        top, bottom = _between_black_bars(brightest.max(axis=1))
        left, right = _between_black_bars(brightest.max(axis=0))
        for frame in some[::FPS]:
            picture = frame[round(top) : round(bottom), round(left) : round(right)]
            small = cv2.resize(picture, (48, 48), interpolation=cv2.INTER_AREA)
            counts += _count_colours(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
        greys = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in some])
        tiny.append(_shrinking(top, bottom) @ greys @ _shrinking(left, right).T)
    # Evenly spaced and blurred over time, so that neither a copy's rate nor its start matters.
    even = _evenly_spaced(np.concatenate(tiny).reshape(video.length, -1), video)
    thumbnails = cv2.GaussianBlur(even, (1, 11), 2, borderType=cv2.BORDER_REPLICATE)[::STEP]
    colours = 255 * np.sqrt(counts / counts.sum())
    return np.concatenate([colours, thumbnails.ravel()]).round().astype(np.uint8)


def _evenly_spaced(frames: np.ndarray, video: TimedVideo) -> np.ndarray:
    """The mean of what is on show during each 1 / FPS of a second."""
    ticks = np.arange(max(1, round(video.duration * FPS)))
    even = np.zeros((len(ticks), frames.shape[1]), np.float32)
    phases = (np.arange(8) + 0.5) / 8
    for phase in phases:
        even += frames[(video.times.searchsorted((ticks + phase) / FPS) - 1).clip(0)]
    return even / len(phases)


def _between_black_bars(brightness: np.ndarray) -> tuple[float, float]:
    """Where the picture starts and ends. A pixel on its edge counts by how bright it is."""
    lit = np.flatnonzero(brightness > _BLACK)
    if len(lit) < 2 * SIDE:  # a dark video
        return 0, len(brightness)

    def bar(profile: np.ndarray, first_lit: int) -> float:
        if first_lit == 0:
            return 0
        edge = profile[first_lit - 1 : first_lit + 2] / max(profile[first_lit + 2], 1)
        return first_lit + 2 - edge.clip(max=1).sum()

    size = len(brightness)
    return bar(brightness, lit[0]), size - bar(brightness[::-1], size - 1 - lit[-1])


def _shrinking(start: float, end: float) -> np.ndarray:
    """The matrix that averages the pixels from `start` to `end` into `SIDE` cells."""
    edges = np.linspace(start, end, SIDE + 1)[:, None]
    covered = np.diff((edges - np.arange(_DECODED_SIDE)).clip(0, 1), axis=0)
    return (covered / covered.sum(axis=1, keepdims=True)).astype(np.float32)


def _count_colours(ycc: np.ndarray) -> np.ndarray:
    """Most colours are nearly grey, so the chromas have their finest levels there."""
    chroma = ycc[..., 1:] - 128.0
    chroma = (0.5 + np.sign(chroma) * np.sqrt(np.abs(chroma)) / 16).clip(0, 0.999)
    height = np.broadcast_to(np.arange(len(ycc))[:, None] / len(ycc), ycc.shape[:2])
    shares = np.dstack([height, ycc[..., 0] / 256, chroma]).reshape(-1, 4)
    bins = np.ravel_multi_index(tuple((shares * _LEVELS).astype(int).T), _LEVELS)
    return np.bincount(bins, minlength=_NUM_COLOURS)
