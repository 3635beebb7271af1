"""How long and how fast recordings are, by their frames and not by their headers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_low

import numpy as np

from mmvi2clr.utils.cache import RowCache
from mmvi2clr.video.base import TimedVideo, UnreadableVideo
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel, run

_FILES_PER_ROUND = 64  # No rank waits for another longer than these take.
_FILES_FOR_RATE = 32


def durations(paths: Iterable[str], distributed: bool = False) -> dict[str, float]:
    """The seconds of each readable file. Measuring indexes it, and both results are cached.

    With `distributed`, every rank must make this call with the same videos, and measures its share.
    """
    unique = list(dict.fromkeys(paths))
    if not distributed:
        return {path: seconds for path, seconds in _measured(unique) if seconds is not None}
    from mmengine import dist  # Slow to import, and the decoder process must do without it.

    rank, ranks = dist.get_dist_info()
    # By place in the list, as each node may keep the videos in a folder of its own.
    places = {path: place for place, path in enumerate(unique)}
    measured = _measured(unique[rank::ranks], show_progress=rank == 0)
    own = ((places[path], seconds) for path, seconds in measured)
    found = {}
    for _ in range(0, len(unique), _FILES_PER_ROUND * ranks):
        for results in dist.all_gather_object(list(islice(own, _FILES_PER_ROUND))):
            found.update(results)
    next(own, None)  # Ends the progress bar, and writes the cache.
    return {path: found[place] for path, place in places.items() if found[place] is not None}


def duration_of(path: str) -> float:
    """The seconds of one file. Raises `UnreadableVideo`."""
    return run(_duration, path, timeout=DEFAULT_TIMEOUT, raw=True)


def usual_frame_rate(addresses: Sequence[str]) -> float | None:
    """The median frames a second of some evenly spaced videos, or None if none is readable."""
    sample = addresses[:: 1 + len(addresses) // _FILES_FOR_RATE]
    rates = in_parallel(lambda each: run(_rate, each, timeout=DEFAULT_TIMEOUT, raw=True), sample)
    known = [rate for rate in rates if not isinstance(rate, UnreadableVideo)]
    return median_low(known) if known else None


def _measured(paths: list[str], show_progress: bool = True) -> Iterator[tuple[str, float | None]]:
    """Yields every path once, with its seconds or None if it is unreadable."""
    from mmvi2clr.utils.progress import track

    cache = RowCache('durations')
    keys = {path: cache_key(path) for path in paths}
    known = cache.read(list(keys.values()))
    missing = []
    for path, key in keys.items():
        if key in known:
            yield path, float(known[key][0])
        elif key:
            missing.append(path)
        else:
            yield path, None

    results = in_parallel(duration_of, missing)
    results = track(results, 'Measuring recordings', len(missing), show_progress)
    for path, seconds in zip(missing, results, strict=True):
        if isinstance(seconds, UnreadableVideo):
            yield path, None
        else:
            cache.add(keys[path], np.array([seconds]))
            yield path, seconds
    cache.flush()


def _duration(video: TimedVideo) -> float:
    return max(video.duration, video.promised)


def _rate(video: TimedVideo) -> float:
    """The header's rate is the more exact where the frames bear it out, as clocks are rounded."""
    return video.fps if abs(video.fps * video.usual_step - 1) < 0.1 else 1 / video.usual_step
