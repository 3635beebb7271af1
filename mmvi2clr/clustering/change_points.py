"""Cutting one recording into parts, at the borders that are best for all of it together."""

import numpy as np

_MOST_BORDERS = 1000  # to choose among; the cost is quadratic
_NEIGHBOURHOOD = 0.7  # of a part's mean length: how many windows count as near to each one
_EVENNESS = 0.03
_JUMP_WEIGHT = 0.1
_SAME_ACTIVITY = 0.2  # of the distance between the two nearest activities
_LEAST_DISTANCE = 1e-6  # below it, rounding would decide


def split_recording(features: np.ndarray, k: int) -> np.ndarray:
    """One of `k` activities for each of a recording's N × D windows, which are in order of time.

    The recording is cut into k parts, or into up to 2k if the further ones are clearly activities
    that come back.
    """
    if k >= len(features):
        return np.arange(len(features))
    rows = _unit(features)
    starts = _possible_starts(rows)
    blocks = _unit(np.add.reduceat(rows, starts))
    for parts in reversed(_best_cuts(_gains(blocks, k), min(2 * k, len(blocks)))[k - 1 :]):
        labels, is_clear = _join_alike(blocks, parts, k)
        if is_clear:
            break
    return labels.repeat(np.diff(starts, append=len(rows)))


def _possible_starts(rows: np.ndarray) -> np.ndarray:
    """Every window, or in a long recording the one that changes most in each equal share."""
    if len(rows) <= _MOST_BORDERS:
        return np.arange(len(rows))
    similarities = (rows[1:] * rows[:-1]).sum(axis=1)
    shares = np.array_split(np.arange(len(similarities)), _MOST_BORDERS - 1)
    return np.array([0, *(1 + share[similarities[share].argmin()] for share in shares)])


def _gains(rows: np.ndarray, k: int) -> np.ndarray:
    """How good a part is, by its first row and the row after its last.

    It is the share of its rows' links to their nearest that stay inside it, as in a normalised
    cut (Shi and Malik, 2000). A sudden change at its end adds a little, and a great length takes
    a little off, since a slow drift would otherwise look like one activity.
    """
    count = len(rows)
    places = np.arange(count + 1)
    lengths = places - places[:, None]
    distances = (1 - rows @ rows.T).clip(min=_LEAST_DISTANCE)
    ranks = np.lexsort((abs(lengths[1:, 1:]), distances)).argsort(axis=1)
    links = np.exp(-ranks * k / (_NEIGHBOURHOOD * count))
    links = links + links.T
    np.fill_diagonal(links, 0)

    totals = np.pad(links.cumsum(axis=0).cumsum(axis=1), (1, 0))
    inside = totals.diagonal() + totals.diagonal()[:, None] - 2 * totals
    in_all = totals[-1] - totals[-1][:, None]
    jumps = np.pad(distances.diagonal(1), 1) / distances.mean()
    gains = (inside / in_all.clip(min=1e-9) + _JUMP_WEIGHT * jumps) / k
    gains -= _EVENNESS * lengths / count * np.log(lengths.clip(min=1))
    return np.where(lengths > 0, gains, -np.inf)


def _best_cuts(gains: np.ndarray, most: int) -> list[np.ndarray]:
    """Each row's part in the best cut into 1, 2, … `most` parts, by dynamic programming."""
    count = len(gains) - 1
    best = gains[0]
    last_starts: list[np.ndarray] = []
    cuts = [np.zeros(count, int)]
    for _ in range(most - 1):
        totals = best[:, None] + gains
        best = totals.max(axis=0)
        last_starts.append(totals.argmax(axis=0))
        parts = np.zeros(count, int)
        border = count
        for starts in reversed(last_starts):
            border = starts[border]
            parts[border:] += 1
        cuts.append(parts)
    return cuts


def _join_alike(rows: np.ndarray, parts: np.ndarray, k: int) -> tuple[np.ndarray, bool]:
    """Joins the nearest parts until `k` are left, and says if those were far nearer than these."""
    sums = np.add.reduceat(rows, np.flatnonzero(np.diff(parts, prepend=-1)))
    farthest_joined = 0.0
    while True:
        distances = (1 - _unit(sums) @ _unit(sums).T).clip(min=_LEAST_DISTANCE)
        np.fill_diagonal(distances, np.inf)
        if len(sums) == k:
            return parts, farthest_joined < _SAME_ACTIVITY * distances.min()
        farthest_joined = max(farthest_joined, distances.min())
        kept, gone = sorted(divmod(int(distances.argmin()), len(sums)))
        sums[kept] += sums[gone]
        sums = np.delete(sums, gone, axis=0)
        parts = np.where(parts == gone, kept, parts)
        parts[parts > gone] -= 1


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
