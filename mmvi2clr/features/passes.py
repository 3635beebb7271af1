"""A row of numbers for each video: read from the cache, or shared among the ranks and computed.

It imports no torch, so that a pass over cached rows takes no time.
"""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from mmvi2clr.datasets.fixed_views import SegmentGroup, group_by_file
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.progress import track_amounts
from mmvi2clr.utils.ranks import from_all_ranks, rank_and_count
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.segments import Segment

Results = Iterator[tuple[int, np.ndarray | str]]
"""Rows' numbers, each with its values or else the reason why its video is unreadable."""

_VIDEOS_PER_ROUND = 64  # no rank waits for another longer than these take


def rows_for(
    addresses: Sequence[str],
    width: int,
    compute: Callable[[list[SegmentGroup]], Results],
    cache: RowCache,
    what: str,
) -> tuple[np.ndarray, dict[int, str]]:
    """N × `width`, with zeros for the unreadable, and their reasons. All ranks must call it.

    `compute` gets those of this rank's videos that are not in the cache. `what` names the work.
    """
    rank, ranks = rank_and_count()
    segments = [Segment.at(str(address)) for address in addresses]
    own = group_by_file(enumerate(segments))[rank::ranks]
    keys, rows = read_cached(own, cache)
    missing = only_rows(own, lambda row: row not in rows)
    counts = from_all_ranks(sum(map(len, missing)))
    if rank == 0 and len(addresses) > 1:
        done = f'{len(addresses) - sum(counts)} of {len(addresses)}'
        logging.getLogger('mmvi2clr').info(f'{what}: {done} videos are in {cache.folder}.')

    amounts, unit = _amounts(missing)
    sized = ((result, amounts[result[0]]) for result in (compute(missing) if missing else ()))
    results = track_amounts(sized, what, sum(amounts.values()), rank == 0, unit)
    errors = {}
    try:
        for _ in range(0, max(counts), _VIDEOS_PER_ROUND):
            for row, values in islice(results, _VIDEOS_PER_ROUND):
                if isinstance(values, str):
                    errors[row] = values
                else:
                    rows[row] = values
                    cache.add(keys[row], values)
            from_all_ranks(None)  # the ranks meet
        next(results, None)  # ends the loader and the progress bar
    finally:
        cache.flush()

    stacked = np.array(list(rows.values()), np.float32).reshape(len(rows), width)
    table = np.zeros((len(addresses), width), np.float32)
    for numbers, found, reasons in from_all_ranks((list(rows), stacked, errors)):
        table[numbers] = found
        errors.update(reasons)
    return table, dict(sorted(errors.items()))


def read_cached(
    groups: list[SegmentGroup], cache: RowCache
) -> tuple[dict[int, str], dict[int, np.ndarray]]:
    """Each row's key in the cache, and the values of the rows that are in it."""
    keys = {row: cache_key(segment.address) for group in groups for row, segment in group}
    known = cache.read(list(keys.values()))
    return keys, {row: known[key] for row, key in keys.items() if key in known}


def only_rows(groups: list[SegmentGroup], is_wanted: Callable[[int], bool]) -> list[SegmentGroup]:
    kept = ([(row, segment) for row, segment in group if is_wanted(row)] for group in groups)
    return [group for group in kept if group]


def _amounts(groups: list[SegmentGroup]) -> tuple[dict[int, float], str]:
    """How far each row advances its recording, in seconds, unless some have no known end."""
    if any(math.isinf(segment.end) for group in groups for _, segment in group):
        return {row: 1 for group in groups for row, _ in group}, ''
    amounts = {}
    for group in groups:
        reached = 0.0
        for row, (_, start, end) in group:
            amounts[row] = max(0, end - max(start, reached))
            reached = max(reached, end)
    return amounts, ' s'
