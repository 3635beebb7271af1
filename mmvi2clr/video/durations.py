"""How long recordings are, by their frames and never by their headers."""

import random
from collections.abc import Iterable

import numpy as np

from mmvi2clr.utils.cache import RowCache, cache_key
from mmvi2clr.video.base import UnreadableVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel, run
from mmvi2clr.video.segments import Segment


def durations(paths: Iterable[str]) -> dict[str, float]:
    """The seconds of each readable file. Measuring indexes it, and both results are cached."""
    from mmvi2clr.utils.progress import track

    cache, keys = RowCache('durations'), {path: cache_key(path) for path in paths}
    known = cache.read(list(keys.values()))
    missing = [path for path, key in keys.items() if key and key not in known]
    random.Random().shuffle(missing)  # so that ranks index different files, and share the indexes

    results = track(in_parallel(duration_of, missing), 'Measuring recordings', len(missing))
    for path, result in zip(missing, results, strict=True):
        if not isinstance(result, UnreadableVideo):
            known[keys[path]] = np.array([result])
            cache.add(keys[path], known[keys[path]])
    cache.flush()
    return {path: float(known[key][0]) for path, key in keys.items() if key in known}


def duration_of(path: str) -> float:
    return run(_duration, Segment(path, 0, 1e-3).address, timeout=DEFAULT_TIMEOUT)


def _duration(opening: Excerpt) -> float:
    return max(opening.whole.duration, opening.whole.promised)
