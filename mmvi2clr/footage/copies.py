"""Copies of videos, found by their fingerprints and by no encoder.

Two takes in front of one camera have the same background, and so the same perceptual hashes.
Only a copy also has the same motion, so that is what is compared.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from mmvi2clr.footage.fingerprints import (
    EXCERPT_SECONDS,
    FPS,
    SIDE,
    STEP,
    STILL,
    fingerprint,
    fingerprints,
    without_brightness,
)
from mmvi2clr.footage.neighbours import Link, Points, nearest_links
from mmvi2clr.probe.standardizer import unit_length
from mmvi2clr.video.base import UnreadableVideo
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.segments import Segment

Thumbnails = dict[int, np.ndarray]
"""Those of several videos, by their numbers."""

# In grey levels, chosen with benchmarks/copies.py on training videos.
_CODEC_ERROR = 1.2
_ERROR_BY_MOTION = 0.2
_BACKGROUND_ERROR = 3.0
_SAME_MOTION = 0.85
_ALIGNED_THUMBNAILS = 80
_MARGIN = 100  # thumbnails
_KEY_STEP = 4
_SAME_KEY = 0.9
_SAME_VIEW = 0.95


class Copy(NamedTuple):
    """Two rows. All of the copy is in the original, and their motions correlate by `similarity`."""

    copy: int
    original: int
    similarity: float


def find_copies(addresses: Sequence[str]) -> list[Copy]:
    """Each copy once, with the longest video that holds it, which is never itself a copy."""
    segments = list(map(Segment.at, addresses))
    readable = {row: each.thumbnails for row, each in enumerate(fingerprints(segments)) if each}
    pairs = copy_pairs(segments, readable)
    best: dict[int, Copy] = {}
    for pair in sorted(pairs, key=lambda pair: pair.similarity):
        best[pair.copy] = pair
    found = []
    for copy, original, similarity in sorted(best.values()):
        while original in best:
            original = best[original].original
        found.append(Copy(copy, original, similarity))
    return found


def copy_pairs(segments: Sequence[Segment], videos: Thumbnails) -> Iterator[Copy]:
    """The copies among `videos`, which show those `segments`. Overlapping segments are none."""
    links = _likely_copies(videos, videos) if videos else []
    apart = [link for link in links if not segments[link.first].overlaps(segments[link.second])]
    return _confirmed(apart, videos)


def compare_with(videos: Thumbnails, originals: Sequence[np.ndarray]) -> tuple[set[int], set[int]]:
    """Those of `videos` that are in an original or hold one, and those with its background."""
    if not (videos and originals):
        return set(), set()
    others = {-1 - number: each for number, each in enumerate(originals)}  # told by their sign
    links = _likely_copies(videos, others) + _likely_copies(others, videos)
    copies = {max(pair.copy, pair.original) for pair in _confirmed(links, videos | others)}
    views = nearest_links(_backgrounds(videos), _backgrounds(others), 1)
    return copies, {link.second for link in views if link.similarity >= _SAME_VIEW}


def moments_with(clip: Segment, places: Iterable[Segment]) -> list[Segment]:
    """Around each place, the copy of the clip's first seconds, if there is one. Best first."""
    clip = clip._replace(end=min(clip.end, clip.start + EXCERPT_SECONDS, duration_of(clip.path)))
    wanted = fingerprint(clip.address)
    seconds = clip.end - clip.start
    found = []
    for path, start, end in places:
        around = Segment(path, max(0, start - seconds), min(end, start + EXCERPT_SECONDS) + seconds)
        with suppress(UnreadableVideo):
            if match := _align(wanted.thumbnails, fingerprint(around.address).thumbnails):
                offset, similarity = match
                begins = round(max(0, around.start + offset), 3)
                found.append((-similarity, Segment(path, begins, round(begins + seconds, 3))))
    return [segment for _, segment in sorted(found)]


def _likely_copies(clips: Thumbnails, videos: Thumbnails) -> list[Link]:
    """Links each clip to the few videos that have a moment most like one of its own."""
    keys = {number: each[::_KEY_STEP] for number, each in videos.items()}
    queries = {}
    for number, thumbnails in clips.items():
        # Wherever a copy was cut, one of these neighbours falls on a key of its original.
        at = np.add.outer([len(thumbnails) // 4, len(thumbnails) * 2 // 3], range(_KEY_STEP))
        queries[number] = thumbnails[at.ravel().clip(max=len(thumbnails) - 1)]
    links = nearest_links(_as_points(queries), _as_points(keys), 2)
    return [link for link in links if link.similarity >= _SAME_KEY]


def _confirmed(links: list[Link], videos: Thumbnails) -> Iterator[Copy]:
    for _, first, second in links:
        is_longer = len(videos[second]) > len(videos[first])
        copy, original = (first, second) if is_longer else (second, first)
        if match := _align(videos[copy], videos[original]):
            yield Copy(copy, original, match[1])


def _align(clip: np.ndarray, video: np.ndarray) -> tuple[float, float] | None:
    """The second at which the thumbnails `clip` are in `video`, if they are, and the similarity."""
    skipped = 1 if len(clip) > 5 else 0  # The blur at either end lacks the frames beyond it.
    wanted = without_brightness(clip[skipped : len(clip) - skipped])
    if len(video) < len(wanted):
        return None
    video = without_brightness(video)
    first = 0
    if len(video) > len(wanted) + 2 * _MARGIN:  # A recording is searched coarsely first.
        roughly = _best_offset(wanted, video, step=1)
        first = max(0, roughly - _MARGIN)
        video = video[first : roughly + len(wanted) + _MARGIN]
    frames = _at_every_frame(video)
    span = (len(wanted) - 1) * STEP + 1
    offset = _best_offset(wanted, frames, STEP)
    found = frames[offset : offset + span : STEP]
    background_error = (wanted.mean(0) - found.mean(0)).std()
    wanted = wanted - wanted.mean(0)
    found = found - found.mean(0)
    if len(found) > 1:  # At another frame rate, a copy may start between two of our frames.
        slope = np.gradient(frames[offset : offset + span], axis=0)[::STEP]
        slope -= slope.mean(0)
        shift = np.vdot(wanted - found, slope) / max(np.vdot(slope, slope), 1)
        found = found + np.clip(shift, -1, 1) * slope
    # The floor lets two still videos match, whatever their noise.
    powers = [np.mean(each**2) + STILL**2 for each in (wanted, found)]
    similarity = (np.mean(wanted * found) + STILL**2) / np.sqrt(np.prod(powers))
    motion = np.prod(powers) ** 0.25
    # The fourth power weighs a limb in another place above a codec's noise everywhere.
    error = np.mean(np.square(np.square(wanted - found))) ** 0.25
    is_copy = (
        similarity >= _SAME_MOTION
        and error <= _CODEC_ERROR + _ERROR_BY_MOTION * motion
        and background_error <= _BACKGROUND_ERROR + 4 * motion
    )
    second = (offset + (first - skipped) * STEP) / FPS
    return (second, min(1.0, float(similarity))) if is_copy else None


def _best_offset(wanted: np.ndarray, frames: np.ndarray, step: int) -> int:
    """Where `wanted` differs least from every `step`th frame, without each side's background."""
    num_offsets = len(frames) - (len(wanted) - 1) * step
    wanted = wanted[:_ALIGNED_THUMBNAILS]
    frames = frames - wanted.mean(0)
    products = (wanted - wanted.mean(0)) @ frames.T
    powers = np.einsum('ij,ij->i', frames, frames)
    errors = np.zeros(num_offsets)
    for number in range(len(wanted)):
        at = slice(number * step, number * step + num_offsets)
        errors += powers[at] - 2 * products[number, at]
    comb = np.zeros(((len(wanted) - 1) * step + 1, 1))
    comb[::step] = 1
    sums = cv2.filter2D(frames, -1, comb, anchor=(0, 0))[:num_offsets]
    # A hundredth of the background's error stays, and decides among still stretches.
    return int(np.argmin(errors - 0.99 * np.square(sums).sum(1) / len(wanted)))


def _at_every_frame(thumbnails: np.ndarray) -> np.ndarray:
    stretched = cv2.resize(thumbnails, None, fx=1, fy=STEP, interpolation=cv2.INTER_LANCZOS4)
    return stretched[STEP // 2 : -(STEP // 2)]


def _backgrounds(videos: Thumbnails) -> Points:
    means = np.stack([thumbnails.mean(0) for thumbnails in videos.values()])
    return Points(unit_length(without_brightness(means)), np.array(list(videos)))


def _as_points(videos: Thumbnails) -> Points:
    vectors = []
    for thumbnails in videos.values():
        halved = thumbnails.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean((2, 4), np.float32)
        keys = without_brightness(halved.reshape(len(halved), -1))
        vectors.append(unit_length(keys + 1))  # The constant makes blank frames alike.
    return Points(np.concatenate(vectors), np.repeat(list(videos), list(map(len, vectors))))
