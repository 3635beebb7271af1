"""Approximate nearest neighbours, in a time that grows about linearly."""

from typing import NamedTuple

import numpy as np

_TREES = 4
_LEAF_SIZE = 1024
_NONE = -2  # below every cosine


class Link(NamedTuple):
    """Two videos' numbers, the lower one first."""

    similarity: float
    first: int
    second: int


class Points(NamedTuple):
    """N × D unit vectors, and the number of the video that each describes."""

    vectors: np.ndarray
    videos: np.ndarray


def nearest_links(queries: Points, keys: Points, count: int) -> list[Link]:
    """Links each query's video to those of its `count` nearest keys of other videos, best first.

    Random planes halve the keys until they are few.
    """
    random = np.random.default_rng(0)
    num_trees = _TREES if len(keys.videos) > _LEAF_SIZE else 1
    best = np.full((num_trees, len(queries.videos), count), _NONE, np.float32)
    best_videos = np.zeros(best.shape, np.int64)
    everything = (np.arange(len(queries.videos)), np.arange(len(keys.videos)))
    nodes = [(tree, *everything) for tree in range(num_trees)]
    while nodes:
        tree, asking, among = nodes.pop()
        if len(among) > _LEAF_SIZE:
            direction = np.subtract(*keys.vectors[random.choice(among, 2)])
            heights = keys.vectors[among] @ direction
            lower, upper = np.array_split(np.argsort(heights), 2)
            is_lower = queries.vectors[asking] @ direction <= heights[lower[-1]]
            nodes.append((tree, asking[is_lower], among[lower]))
            nodes.append((tree, asking[~is_lower], among[upper]))
            continue
        for some in np.array_split(asking, len(asking) // _LEAF_SIZE + 1):
            similarities = queries.vectors[some] @ keys.vectors[among].T
            similarities[queries.videos[some, None] == keys.videos[among]] = _NONE
            for rank in range(count):
                columns = similarities.argmax(1)
                best[tree, some, rank] = similarities[np.arange(len(some)), columns]
                best_videos[tree, some, rank] = keys.videos[among[columns]]
                similarities[np.arange(len(some)), columns] = _NONE
    asked = np.broadcast_to(queries.videos[:, None], best.shape)
    pairs = np.sort([asked.ravel(), best_videos.ravel()], axis=0)
    order = np.argsort(-best.ravel())[: np.count_nonzero(best > _NONE)]
    best_of_each_pair = np.unique(pairs[:, order], axis=1, return_index=True)[1]
    kept = order[np.sort(best_of_each_pair)]
    return list(map(Link, best.ravel()[kept].tolist(), *pairs[:, kept].tolist()))
