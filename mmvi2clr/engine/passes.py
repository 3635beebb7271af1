"""A row of numbers for each video: shared among ranks and workers, cached, and gathered."""

import hashlib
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
from mmvi2clr.datasets.sweep import Stretch, stretches, sweep
from mmvi2clr.utils.cache import RowCache, cache_key
from mmvi2clr.utils.gather import gather_rows
from mmvi2clr.utils.progress import track_amounts
from mmvi2clr.video.segments import Segment

Results = Iterator[tuple[int, np.ndarray | str]]
"""Rows' numbers, each with its values or else the reason why its video is unreadable."""

_VIDEOS_PER_ROUND = 64  # no rank waits for another longer than these take


def rows_for(
    addresses: Sequence[str],
    width: int,
    compute: Callable[[list[Stretch]], Results],
    cache: RowCache | None,
    what: str,
) -> tuple[Tensor, dict[int, str]]:
    """N × `width`, with zeros for the unreadable, and their reasons. All ranks must call it."""
    rank, ranks = dist.get_dist_info()
    segments = [Segment.at(str(address)) for address in addresses]
    own = stretches(enumerate(segments))[rank::ranks]
    keys = {row: cache_key(each.address) if cache else '' for part in own for row, each in part}
    known = cache.read(list(keys.values())) if cache else {}
    rows = {row: known[key] for row, key in keys.items() if key in known}
    missing = [left for part in own if (left := [each for each in part if each[0] not in rows])]
    counts = dist.all_gather_object(len(keys) - len(rows))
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
    index, found = gather_rows(
        torch.tensor(list(rows), dtype=torch.long), torch.from_numpy(stacked)
    )
    table = torch.zeros(len(addresses), width).index_copy_(0, index, found)
    return table, dict(
        sorted(item for each in dist.all_gather_object(errors) for item in each.items())
    )


def _amounts(parts: list[Stretch]) -> tuple[dict[int, float], str]:
    """How far each row advances its recording, in seconds, unless some have no known end."""
    if any(math.isinf(segment.end) for part in parts for _, segment in part):
        return {row: 1 for part in parts for row, _ in part}, ''
    amounts = {}
    for part in parts:
        reached = 0.0
        for row, (_, start, end) in part:
            amounts[row], reached = max(0, end - max(start, reached)), max(reached, end)
    return amounts, ' s'


def computed_in_batches(
    parts: list[Stretch],
    specs: Mapping[str, ClipSpec],
    function: Callable[[list[int], dict[str, Tensor]], Tensor],
    batch_size: int,
    num_workers: int,
    timeout: float,
) -> Results:
    """Calls `function` with some rows' numbers and their stacked fixed views."""
    loader: Iterable = DataLoader(
        _Swept(parts, specs, timeout),
        batch_size=None,
        num_workers=min(num_workers, len(parts)) if specs else 0,
        generator=torch.Generator(),  # so that a pass leaves the global random state alone
    )
    samples = iter(loader)
    while taken := list(islice(samples, batch_size)):
        yield from ((row, views) for row, views in taken if isinstance(views, str))
        if good := {row: views for row, views in taken if not isinstance(views, str)}:
            batch = {name: torch.stack([each[name] for each in good.values()]) for name in specs}
            with torch.no_grad():
                values = function(list(good), batch).float().cpu().numpy()
            yield from zip(good, values, strict=True)


class _Swept(IterableDataset):
    def __init__(self, parts: list[Stretch], specs: Mapping[str, ClipSpec], timeout: float) -> None:
        self.parts, self.specs, self.timeout = parts, specs, timeout

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        for part in self.parts[worker.id :: worker.num_workers] if worker else self.parts:
            yield from sweep(part, self.specs, self.timeout)


def fingerprint(settings: str, tensors: Iterable[Tensor]) -> str:
    digest = hashlib.sha256(settings.encode())
    for tensor in tensors:
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]
