"""A bfloat16 pass over all pairs that rules out most blocks as the home of a first neighbour.

docs/clustering.md proves that the margin never rules out the right one.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations_with_replacement, islice

import torch
from torch import Tensor

from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.space import median_point, row_spans, spans
from mmvi2clr.utils.precision import fast_dtype

_NORM_PIECES = 3
_TILES_BETWEEN_MEETINGS = 256
_FAR = 2.0**60
_UNDERFLOW = 2.0**-100
# The unit roundoff of bfloat16, with 1% to spare for the far smaller float64 roundings.
_ROUNDOFF = 1.01 * 2.0**-8


def tile_size(device: torch.device) -> int:
    """Rows and columns of one matrix product. A power of two, as block sizes are."""
    return 16384 if device.type == 'cuda' else 1024


def block_size(count: int, device: torch.device) -> int:
    """The number of consecutive points that are kept or ruled out together."""
    size, most_blocks = (4096, 256) if device.type == 'cuda' else (128, 512)
    while size * most_blocks < count:
        size *= 2
    return size


def screen(points: Tensor, ids: Tensor, block: int, ranks: Ranks) -> Tensor:
    """Blocks x len(ids) flags: may this block of `ids` hold that point's first neighbour?

    Each rank flags what it saw in its own tiles; the union over ranks is complete.
    """
    group = min(block, tile_size(points.device))
    operand, lengths, errors = _bfloat16_operand(points, ids, group)
    with _float32_sums(points.device):
        minima = _block_minima(operand, points.shape[1], block, ranks)[:, : len(ids)]
    del operand
    least = ranks.reduce_(minima.amin(0).view(torch.bfloat16).float(), 'min')
    limits = _limits(least.double().clamp_(min=0), lengths, errors, points.shape[1])
    # Rounding is monotone, so a bfloat16 under the limit is also under the rounded limit.
    return minima <= limits.bfloat16().view(torch.int16)


@contextmanager
def _float32_sums(device: torch.device) -> Iterator[None]:
    """Stops cuBLAS from keeping partial sums in bfloat16, and autocast from changing types."""
    matmul = torch.backends.cuda.matmul
    reduced = device.type == 'cuda' and matmul.allow_bf16_reduced_precision_reduction
    if reduced:
        matmul.allow_bf16_reduced_precision_reduction = False
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        if reduced:
            matmul.allow_bf16_reduced_precision_reduction = True


def _bfloat16_operand(points: Tensor, ids: Tensor, group: int) -> tuple[Tensor, Tensor, Tensor]:
    """Rows [z, |z|^2 in pieces, ones], with each |z| and each distance from z to its point.

    z is a point centred, scaled and rounded to bfloat16. Every entry is a bfloat16 number even
    when held as float32, so TF32 and the like have nothing left to round. Rows far from
    everything pad the count to a multiple of `group`.
    """
    count = len(ids)
    width = points.shape[1]
    centre = median_point(points, ids)
    low, high = torch.aminmax(points)
    _, exponent = math.frexp(float(high - low))
    scale = 2.0**-exponent  # A power of two scales without rounding.
    shape = (_round_up(count, group), _round_up(width + 2 * _NORM_PIECES, 8))
    operand = points.new_zeros(shape, dtype=fast_dtype(points.device))
    lengths = points.new_empty(count)
    errors = points.new_empty(count)
    for span in row_spans(count, points):
        exact = points.index_select(0, ids[span]).sub_(centre).mul_(scale)
        coarse = exact.bfloat16()
        operand[span, :width] = coarse
        rounded = coarse.double()
        lengths[span] = torch.linalg.vector_norm(rounded, dim=1)
        errors[span] = torch.linalg.vector_norm(exact.sub_(rounded), dim=1)
    rest = lengths * lengths
    for column in range(width, width + _NORM_PIECES):
        piece = rest.bfloat16()
        operand[:count, column] = piece
        rest -= piece
    operand[count:, width] = _FAR
    operand[:, width + _NORM_PIECES : width + 2 * _NORM_PIECES] = 1
    return operand, lengths, errors


def _round_up(number: int, multiple: int) -> int:
    return math.ceil(number / multiple) * multiple


def _left_operand(rows: Tensor, width: int) -> Tensor:
    """Rows [-2z, ones, |z|^2 in pieces], whose products with the operand are squared distances."""
    ones = width + _NORM_PIECES
    end = ones + _NORM_PIECES
    parts = rows[:, :width] * -2, rows[:, ones:end], rows[:, width:ones], rows[:, end:]
    return torch.cat(parts, 1)


def _block_minima(operand: Tensor, width: int, block: int, ranks: Ranks) -> Tensor:
    """Blocks x rows: the bits of the least bfloat16 distance from each row into each block.

    Floats are compared as integers, which is several times faster and gives the same order, except
    among negative values, all of which count as zero.
    """
    count = len(operand)
    size = tile_size(operand.device)
    group = min(block, size)
    bits = torch.int16 if operand.dtype == torch.bfloat16 else torch.int32
    shape = (math.ceil(count / block), count)
    minima = operand.new_full(shape, math.inf, dtype=torch.bfloat16).view(torch.int16)
    buffer = operand.new_empty(min(size, count) ** 2)

    def record(least: Tensor, keys: slice, queries: slice) -> None:
        if bits == torch.int32:
            least = least.view(torch.float32).bfloat16().view(torch.int16)
        first = keys.start // block
        minima[first : first + len(least), queries].clamp_(max=least)

    # Distances are symmetric: a tile on or above the diagonal serves its rows and its columns.
    tiles = combinations_with_replacement(spans(count, size), 2)
    tiles_of_every_rank = math.comb(math.ceil(count / size) + 1, 2) // ranks.size
    strip = None
    for number, (rows, columns) in enumerate(islice(tiles, ranks.rank, None, ranks.size), 1):
        if number % _TILES_BETWEEN_MEETINGS == 0 and number <= tiles_of_every_rank:
            ranks.meet()
        if rows != strip:
            strip = rows
            left = _left_operand(operand[rows], width)
        height = len(left)
        length = columns.stop - columns.start
        tile = buffer[: height * length].view(height, length)
        torch.mm(left, operand[columns].T, out=tile)
        if rows == columns:
            tile.diagonal().fill_(math.inf)
        else:
            record(tile.view(bits).view(height, -1, group).amin(2).T, columns, rows)
        record(tile.view(bits).view(-1, group, length).amin(1), rows, columns)
    return minima


def _limits(least: Tensor, lengths: Tensor, errors: Tensor, width: int) -> Tensor:
    """The most that the screen can report for a first neighbour, given the least it reported."""
    summation = (width + 16) * 2.0**-22
    relative = _ROUNDOFF + 2 * summation
    absolute = 8 * summation * lengths**2 + _UNDERFLOW
    worst = errors.max()

    def widened(distance: Tensor) -> Tensor:
        """Adds the most that rounding moved this point and another at that distance from it."""
        other = torch.minimum(_ROUNDOFF * (lengths + errors + distance), worst)
        return distance + errors + other

    if relative >= 0.5:  # Millions of dimensions: the sums say nothing.
        return torch.full_like(least, _FAR)
    true_distance = widened(((least + absolute) / (1 - relative)).sqrt())
    return (1 + relative) * widened(true_distance) ** 2 + absolute
