"""A row of numbers for each video: shared among ranks and workers, cached, and gathered."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from mmengine import dist
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.fixed_views import SegmentGroup, group_by_file, read_fixed_views
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.gather import gather_rows
from mmvi2clr.utils.progress import track_amounts
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.segments import Segment

Results = Iterator[tuple[int, np.ndarray | str]]
"""Rows' numbers, each with its values or else the reason why its video is unreadable."""

_VIDEOS_PER_ROUND = 64  # no rank waits for another longer than these take


def rows_for(
    addresses: Sequence[str],
    width: int,
    compute: Callable[[list[SegmentGroup]], Results],
    cache: RowCache | None,
    what: str,
) -> tuple[Tensor, dict[int, str]]:
    """N × `width`, with zeros for the unreadable, and their reasons. All ranks must call it.

    `compute` gets those of this rank's videos that are not in the cache. `what` names the work.
    """
    rank, ranks = dist.get_dist_info()
    segments = [Segment.at(str(address)) for address in addresses]
    own = group_by_file(enumerate(segments))[rank::ranks]
    keys, rows = read_cached(own, cache) if cache else ({}, {})
    missing = only_rows(own, lambda row: row not in rows)
    counts = dist.all_gather_object(sum(map(len, missing)))
    if rank == 0 and cache and len(addresses) > 1:
        done = f'{len(addresses) - sum(counts)} of {len(addresses)}'
        logging.getLogger('mmvi2clr').info(f'{what}: {done} videos are in {cache.folder}.')

    amounts, unit = _amounts(missing)
    sized = ((result, amounts[result[0]]) for result in compute(missing))
    results = track_amounts(sized, what, sum(amounts.values()), rank == 0, unit)
    errors = {}
    try:
        for _ in range(0, max(counts), _VIDEOS_PER_ROUND):
            for row, values in islice(results, _VIDEOS_PER_ROUND):
                if isinstance(values, str):
                    errors[row] = values
                    continue
                rows[row] = values
                if cache:
                    cache.add(keys[row], values)
            dist.barrier()
        next(results, None)  # ends the loader and the progress bar
    finally:
        if cache:
            cache.flush()

    stacked = np.array(list(rows.values()), np.float32).reshape(len(rows), width)
    own_index = torch.tensor(list(rows), dtype=torch.long)
    index, found = gather_rows(own_index, torch.from_numpy(stacked))
    table = torch.zeros(len(addresses), width).index_copy_(0, index, found)
    all_errors = [item for each in dist.all_gather_object(errors) for item in each.items()]
    return table, dict(sorted(all_errors))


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


def computed_in_batches(
    groups: list[SegmentGroup],
    specs: Mapping[str, ClipSpec],
    function: Callable[[list[int], dict[str, Tensor]], Tensor],
    batch_size: int,
    num_workers: int,
    timeout: float,
) -> Results:
    """Calls `function` with some rows' numbers and their stacked fixed views."""
    loader: Iterable = DataLoader(
        _FixedViews(groups, specs, timeout),
        batch_size=None,
        num_workers=min(num_workers, len(groups)) if specs else 0,
        collate_fn=_as_it_is,
        generator=torch.Generator(),  # so that a pass leaves the global random state alone
    )
    samples = iter(loader)
    while taken := list(islice(samples, batch_size)):
        readable = {}
        for row, views in taken:
            if isinstance(views, str):
                yield row, views
            else:
                readable[row] = views
        if readable:
            with torch.no_grad():
                values = function(list(readable), stack_views(list(readable.values())))
            yield from zip(readable, values.float().cpu().numpy(), strict=True)


def stack_views(videos: Sequence[Mapping[str, np.ndarray]]) -> dict[str, Tensor]:
    """Several videos' views as one batch."""
    return {name: torch.from_numpy(np.stack([each[name] for each in videos])) for name in videos[0]}


def _as_it_is(sample: Any) -> Any:
    """Arrays travel through a pipe. As tensors they would need shared memory, and a worker that
    finds none hangs."""
    return sample


class _FixedViews(IterableDataset):
    def __init__(
        self, groups: list[SegmentGroup], specs: Mapping[str, ClipSpec], timeout: float
    ) -> None:
        self.groups = groups
        self.specs = specs
        self.timeout = timeout

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        own = self.groups[worker.id :: worker.num_workers] if worker else self.groups
        for group in own:
            yield from read_fixed_views(group, self.specs, self.timeout)
