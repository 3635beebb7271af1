"""Exact nearest points: float64 products pick candidates, and `pair_distances` decides."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from mmvi2clr.clustering import screen
from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.space import median_point, pair_distances, spans

_NOBODY = torch.iinfo(torch.int64).max
# A search of fewer blocks than this gains nothing from the screen.
_FEW_BLOCKS = 4
_BLOCKS_BETWEEN_MEETINGS = 256


def product_margin(width: int) -> float:
    """Bounds, as a share of the squared lengths, what float64 products can get wrong."""
    return (width + 8) * 2.0**-47


class Nearest:
    """For each query, the nearest key offered so far. The lowest index wins a tie."""

    def __init__(self, queries: Tensor) -> None:
        self.queries = queries
        self.distances = queries.new_full((len(queries),), math.inf)
        self.indices = queries.new_full((len(queries),), _NOBODY, dtype=torch.int64)

    def offer(self, rows: Tensor, keys: Tensor, columns: Tensor, own: Tensor | None = None) -> None:
        """Compares `queries[rows]` with `keys[columns]`.

        `own` gives each row's own place among the columns, to be skipped. A place outside them
        skips nothing.
        """
        # Products of small vectors have small errors, so centre on the keys.
        centre = median_point(keys, columns)
        right = keys.index_select(0, columns).sub_(centre)
        right_squares = (right * right).sum(1)
        margin = product_margin(keys.shape[1])
        step = max(1, (2**26 if keys.is_cuda else 2**19) // max(right.shape))
        for span in spans(len(rows), step):
            left = self.queries.index_select(0, rows[span]).sub_(centre)
            scores = torch.addmm(right_squares, left, right.T, alpha=-2)
            if own is not None:
                place = own[span, None].clamp(0, len(columns) - 1)
                skipped = scores.gather(1, place).masked_fill_(place == own[span, None], math.inf)
                scores.scatter_(1, place, skipped)
            squares = torch.linalg.vector_norm(left, dim=1) ** 2
            least = scores.amin(1)
            # Nothing farther than the best so far matters. A row with only itself gets nothing.
            best = torch.minimum(least + squares, self.distances[rows[span]]).clamp_(min=0)
            limits = (best - squares + margin * (squares + best)).nan_to_num_(posinf=-math.inf)
            near_rows, near_columns = (scores <= limits[:, None]).nonzero(as_tuple=True)
            self._decide(rows[span], near_rows, keys, columns[near_columns])

    def _decide(self, rows: Tensor, places: Tensor, keys: Tensor, candidates: Tensor) -> None:
        distances = pair_distances(self.queries, rows[places], keys, candidates)
        before = self.distances[rows]
        after = before.scatter_reduce(0, places, distances, 'amin')
        winners = candidates.masked_fill(distances > after[places], _NOBODY)
        holders = self.indices[rows].masked_fill_(before > after, _NOBODY)
        self.indices[rows] = holders.scatter_reduce_(0, places, winners, 'amin')
        self.distances[rows] = after

    def share(self, ranks: Ranks) -> None:
        """Leaves every rank with the best that any rank found."""
        best = ranks.reduce_(self.distances.clone(), 'min')
        ranks.reduce_(self.indices.masked_fill_(self.distances > best, _NOBODY), 'min')
        self.distances = best


def search(points: Tensor, ids: Tensor, ranks: Ranks) -> Nearest:
    """For each of `points[ids]`, the nearest other one. Fastest if near points are adjacent."""
    nearest = Nearest(points)
    block = screen.block_size(len(ids), points.device)
    if len(ids) <= _FEW_BLOCKS * block:
        if len(ids):
            nearest.offer(ids, points, ids, own=torch.arange(len(ids), device=ids.device))
        return nearest
    flags = screen.screen(points, ids, block, ranks)
    for span, places in _dense_runs(flags, block, ranks):
        inner = search(points, ids[span], ranks)
        members = ids[places]
        nearest.distances[members] = inner.distances[members]
        nearest.indices[members] = inner.indices[members]
        flags[:, places] = False
    for number, (flagged, span) in enumerate(zip(flags, spans(len(ids), block), strict=True), 1):
        if number % _BLOCKS_BETWEEN_MEETINGS == 0:
            ranks.meet()
        places = flagged.nonzero()[:, 0]
        if len(places):
            nearest.offer(ids[places], points, ids[span], own=places - span.start)
    nearest.share(ranks)
    return nearest


def _dense_runs(flags: Tensor, block: int, ranks: Ranks) -> Iterator[tuple[slice, Tensor]]:
    """Runs of points too tight for the screen, each with those whose candidates all lie in it.

    Searched alone, around its own centre, such a run is no longer tight.
    """
    blocks, count = flags.shape
    # On a GPU count_nonzero widens its input to int64, so it gets a few rows at a time.
    flagged = torch.stack([rows.count_nonzero() for rows in flags.split(8)]).sum(0, keepdim=True)
    if int(ranks.reduce_(flagged, 'sum')) <= _FEW_BLOCKS * count:
        return
    home = torch.arange(count, device=flags.device) // block
    first = home.clone()
    last = home.clone()
    for index in range(blocks):
        first.masked_fill_(flags[index] & (first > index), index)
        last.masked_fill_(flags[index] & (last < index), index)
    # One number holds the first and the last block in which a point has candidates.
    reach = ranks.reduce_(first, 'min') * blocks + ranks.reduce_(last, 'max')
    reaches, sizes = reach.unique(return_counts=True)
    extents = reaches % blocks - reaches // blocks + 1
    is_worth_screening = extents > _FEW_BLOCKS
    is_half_full = 2 * sizes > extents * block
    is_smaller = 4 * extents <= 3 * blocks  # so that the recursion ends
    dense = is_worth_screening & is_half_full & is_smaller
    for code in reaches[dense].tolist():
        start, end = divmod(code, blocks)
        yield slice(start * block, (end + 1) * block), (reach == code).nonzero()[:, 0]
