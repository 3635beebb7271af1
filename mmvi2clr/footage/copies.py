"""Copies of videos, and videos of one scene, found by their fingerprints and by no encoder.

Two takes in front of one camera have the same background, and so the same perceptual hashes.
Only a copy also has the same motion, so that is what is compared.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mmvi2clr.footage.fingerprints import FPS, SIDE, STEP, Fingerprint, fingerprints
from mmvi2clr.video.segments import Segment

# In grey levels, chosen with benchmarks/copies.py on training videos.
_STILL = 0.3
_CODEC_ERROR = 1.2
_ERROR_BY_MOTION = 0.2
_BACKGROUND_ERROR = 3.0
_SAME_MOTION = 0.85
_ALIGNED_THUMBNAILS = 80
_KEY_STEP = 4
_SAME_KEY = 0.9
_LAYOUT_SHARE = 0.25
_COLOURS_USED = 768
_TREES = 4
_LEAF_SIZE = 1024


class Copy(NamedTuple):
    """Two rows. All of the copy is in the original, and their motions correlate by `similarity`."""

    copy: int
    original: int
    similarity: float


def find_copies(addresses: Sequence[str]) -> list[Copy]:
    """Each copy once, with the longest video that holds it, which is never itself a copy."""
    best: dict[int, Copy] = {}
    for pair in sorted(copy_pairs(addresses, fingerprints(addresses)), key=lambda p: p.similarity):
        best[pair.copy] = pair
    found = []
    for copy, original, similarity in sorted(best.values()):
        while original in best:
            original = best[original].original
        found.append(Copy(copy, original, similarity))
    return found


def copies_between(originals: Sequence[str], others: Sequence[str]) -> list[Copy]:
    """Those of `others` that are in one of `originals`, or hold one. Rows count in each list."""
    addresses = [*originals, *others]
    found = {}
    for *rows, similarity in copy_pairs(addresses, fingerprints(addresses)):
        original, other = sorted(rows)
        if original < len(originals) <= other:
            found[other] = Copy(other - len(originals), int(original), similarity)
    return sorted(found.values())


def copy_pairs(addresses: Sequence[str], prints: dict[int, Fingerprint]) -> Iterator[Copy]:
    """Each video against the few that have a moment most like one of its own."""
    if len(prints) < 2:
        return
    keys = []
    queries = []
    for thumbnails in (each.thumbnails for each in prints.values()):
        keys.append(_keys(thumbnails[::_KEY_STEP]))
        # Wherever a copy was cut, one of these neighbours falls on a key of its original.
        at = np.add.outer([len(thumbnails) // 4, len(thumbnails) * 2 // 3], range(_KEY_STEP))
        queries.append(_keys(thumbnails[at.ravel().clip(max=len(thumbnails) - 1)]))
    key_rows = np.repeat(list(prints), list(map(len, keys)))
    query_rows = np.repeat(list(prints), list(map(len, queries)))
    links = _nearest(np.concatenate(queries), query_rows, np.concatenate(keys), key_rows, 2)
    for similarity, first, second in links:
        is_longer = len(prints[second].thumbnails) > len(prints[first].thumbnails)
        copy, original = (first, second) if is_longer else (second, first)
        overlap = Segment.at(addresses[first]).overlaps(Segment.at(addresses[second]))
        if overlap or similarity < _SAME_KEY:
            continue
        if match := locate(prints[copy].thumbnails, prints[original].thumbnails):
            yield Copy(copy, original, match[1])


def locate(clip: np.ndarray, video: np.ndarray) -> tuple[float, float] | None:
    """The second at which the thumbnails `clip` are in `video`, if they are, and the similarity."""
    skipped = 1 if len(clip) > 5 else 0  # The blur at either end lacks the frames beyond it.
    wanted = _without_brightness(clip[skipped : len(clip) - skipped])
    if len(video) < len(wanted):
        return None
    frames = _at_every_frame(_without_brightness(video))
    span = (len(wanted) - 1) * STEP + 1
    offset = _best_offset(wanted[:_ALIGNED_THUMBNAILS], frames, len(frames) - span + 1)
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
    powers = [np.mean(each**2) + _STILL**2 for each in (wanted, found)]
    similarity = (np.mean(wanted * found) + _STILL**2) / np.sqrt(np.prod(powers))
    motion = np.prod(powers) ** 0.25
    # The fourth power weighs a limb in another place above a codec's noise everywhere.
    error = np.mean(np.square(np.square(wanted - found))) ** 0.25
    is_copy = (
        similarity >= _SAME_MOTION
        and error <= _CODEC_ERROR + _ERROR_BY_MOTION * motion
        and background_error <= _BACKGROUND_ERROR + 4 * motion
    )
    return ((offset - skipped * STEP) / FPS, min(1.0, float(similarity))) if is_copy else None


def scene_links(prints: dict[int, Fingerprint]) -> list[tuple[float, int, int]]:
    """The similarity of each video to the few nearest in colours and layout, highest first."""
    if len(prints) < 2:
        return []
    colours = np.stack([each.colours for each in prints.values()])
    colours = colours[:, np.argsort(colours.sum(0))[-_COLOURS_USED:]]
    layouts = np.stack([each.thumbnails.mean(0) for each in prints.values()])
    parts = [(1 - _LAYOUT_SHARE, colours), (_LAYOUT_SHARE, _without_brightness(layouts))]
    scenes = np.hstack([share**0.5 * _unit(part) for share, part in parts])
    # What all videos have in common, such as one camera's view, tells no recordings apart.
    scenes = _unit(scenes - scenes.mean(0))
    rows = np.array(list(prints))
    return _nearest(scenes, rows, scenes, rows, 8)


def _best_offset(wanted: np.ndarray, frames: np.ndarray, num_offsets: int) -> int:
    """Where the squared difference is least, once each side's still background is taken away."""
    frames = frames - wanted.mean(0)
    products = (wanted - wanted.mean(0)) @ frames.T
    powers = np.square(frames).sum(1)
    errors = np.zeros(num_offsets)
    sums = np.zeros_like(frames[:num_offsets])
    for number in range(len(wanted)):
        at = slice(number * STEP, number * STEP + num_offsets)
        errors += powers[at] - 2 * products[number, at]
        sums += frames[at]
    # A hundredth of the background's error stays, and decides among still stretches.
    return int(np.argmin(errors - 0.99 * np.square(sums).sum(1) / len(wanted)))


def _at_every_frame(thumbnails: np.ndarray) -> np.ndarray:
    stretched = cv2.resize(thumbnails, None, fx=1, fy=STEP, interpolation=cv2.INTER_LANCZOS4)
    return stretched[STEP // 2 : -(STEP // 2)]


def _without_brightness(thumbnails: np.ndarray) -> np.ndarray:
    return thumbnails.astype(np.float32) - thumbnails.mean(1, np.float32, keepdims=True)


def _keys(thumbnails: np.ndarray) -> np.ndarray:
    halved = thumbnails.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean((2, 4), np.float32)
    keys = _without_brightness(halved.reshape(len(halved), -1))
    return _unit(keys + 1)  # The constant makes blank frames alike.


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)


def _nearest(
    queries: np.ndarray, query_rows: np.ndarray, keys: np.ndarray, key_rows: np.ndarray, count: int
) -> list[tuple[float, int, int]]:
    """Each query's nearest keys of other rows, as (similarity, lower row, higher row), best first.

    Random planes halve the keys until they are few, so the time grows about linearly.
    """
    random = np.random.default_rng(0)
    num_trees = _TREES if len(keys) > _LEAF_SIZE else 1
    best = np.full((num_trees, len(queries), count), -2, np.float32)
    best_rows = np.zeros(best.shape, np.int64)
    nodes = [(tree, np.arange(len(queries)), np.arange(len(keys))) for tree in range(num_trees)]
    while nodes:
        tree, asking, among = nodes.pop()
        if len(among) > _LEAF_SIZE:
            direction = np.subtract(*keys[random.choice(among, 2)])
            heights = keys[among] @ direction
            lower, upper = np.array_split(np.argsort(heights), 2)
            is_lower = queries[asking] @ direction <= heights[lower[-1]]
            nodes.append((tree, asking[is_lower], among[lower]))
            nodes.append((tree, asking[~is_lower], among[upper]))
            continue
        for some in np.array_split(asking, len(asking) // _LEAF_SIZE + 1):
            similarities = queries[some] @ keys[among].T
            similarities[query_rows[some, None] == key_rows[among]] = -2
            for rank in range(count):
                columns = similarities.argmax(1)
                best[tree, some, rank] = similarities[np.arange(len(some)), columns]
                best_rows[tree, some, rank] = key_rows[among[columns]]
                similarities[np.arange(len(some)), columns] = -2
    asked = np.broadcast_to(query_rows[:, None], best.shape)
    pairs = np.sort([asked.ravel(), best_rows.ravel()], axis=0)
    order = np.argsort(-best.ravel())[: np.count_nonzero(best > -2)]
    codes = pairs[0, order] * (key_rows.max() + 1) + pairs[1, order]
    kept = order[np.sort(np.unique(codes, return_index=True)[1])]  # each pair's best
    return list(zip(best.ravel()[kept].tolist(), *pairs[:, kept].tolist(), strict=True))
