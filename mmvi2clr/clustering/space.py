"""Features as float64 points, and arithmetic on them whose bits do not depend on the device."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.utils.errors import InputError

# The squared distance between unit vectors at a right angle.
RIGHT_ANGLE = 2.0


def spans(count: int, step: int) -> Iterator[slice]:
    """Consecutive slices of at most `step` that cover `count` items."""
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def row_spans(count: int, like: Tensor) -> Iterator[slice]:
    """Runs of rows as wide as `like` that stay in a CPU's cache, or keep a GPU busy."""
    elements = 2**25 if like.is_cuda else 2**17
    return spans(count, max(1, elements // like.shape[1]))


def as_tensor(values: Tensor | ArrayLike) -> Tensor:
    # The copy admits arrays that are read-only or have negative strides.
    return values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def as_features(features: Tensor | ArrayLike, metric: str) -> Tensor:
    """`features` as an N x D tensor. Raises InputError for whatever cannot be clustered."""
    if metric not in ('cosine', 'euclidean'):
        raise InputError(f"metric {metric!r} is unknown: use 'cosine' or 'euclidean'")
    matrix = as_tensor(features)
    if matrix.ndim != 2 or matrix.shape[1] == 0 or matrix.is_complex():
        raise InputError(
            f'features are {matrix.dtype} of shape {tuple(matrix.shape)}: '
            'pass a real N x D matrix, one row for each point'
        )
    # A NaN or an infinity reaches its row's maximum or minimum.
    broken = ~(matrix.amax(1).isfinite() & matrix.amin(1).isfinite())
    if broken.any():
        raise InputError(
            f'features are non-finite (NaN or infinite) in {int(broken.sum())} of {len(matrix)} '
            f'rows, first in row {int(broken.nonzero()[0])}: drop them, or check the model'
        )
    if matrix.dtype == torch.float64 and len(matrix):
        largest = max(float(matrix.max()), -float(matrix.min()))
        if largest > 1e100 or 0 < largest < 1e-100:
            raise InputError(f'features of size {largest:.0e} cannot be squared: rescale them')
    return matrix


def sum_rows_(terms: Tensor) -> Tensor:
    """Row sums, added in one fixed order, which `Tensor.sum` does not have. Overwrites `terms`."""
    width = terms.shape[1]
    while width > 1:
        half = width // 2
        terms[:, :half].add_(terms[:, width - half : width])
        width -= half
    return terms[:, 0]


def pair_distances(left: Tensor, rows: Tensor, right: Tensor, columns: Tensor) -> Tensor:
    """Squared distances from `left[rows]` to `right[columns]`: the values that define nearest."""
    distances = left.new_empty(len(rows))
    for span in row_spans(len(rows), left):
        gaps = left.index_select(0, rows[span]).sub_(right.index_select(0, columns[span]))
        distances[span] = sum_rows_(gaps.mul_(gaps))
    return distances


def median_point(points: Tensor, ids: Tensor) -> Tensor:
    """A median of `points[ids]`. Unlike the mean it lies inside a collapsed majority."""
    sample = points[ids[:: len(ids) // 32 + 1]]
    return sample.sort(0).values[len(sample) // 2]


def cluster_sums(values: Tensor, labels: Tensor, count: int) -> Tensor:
    """`count` x D float64 sums, added in index order (`index_add_` has no order on a GPU)."""
    sizes = torch.bincount(labels, minlength=count)
    members = labels.argsort(stable=True)
    return torch.nn.functional.embedding_bag(
        members, values.double().contiguous(), sizes.cumsum(0) - sizes, mode='sum'
    )


@dataclass(frozen=True)
class Space:
    """Points whose squared Euclidean distances rank pairs as the metric does.

    Under the cosine metric they are unit vectors, save for the zero vectors, which
    are at a right angle to every point.
    """

    points: Tensor
    is_zero: Tensor

    @classmethod
    def of(cls, features: Tensor, metric: str) -> 'Space':
        if metric == 'euclidean':
            is_zero = features.new_zeros(len(features), dtype=torch.bool)
            return cls(features.double().contiguous(), is_zero)
        points = features.new_empty(features.shape, dtype=torch.float64)
        squares = points.new_empty(len(points))
        for span in row_spans(len(points), points):
            rows = points[span].copy_(features[span])
            # Dividing by the largest entry first makes exact multiples of a row identical.
            largest = rows.abs().amax(1, keepdim=True)
            rows.div_(largest.masked_fill_(largest == 0, 1))
            squares[span] = sum_rows_(rows * rows)
        # NumPy's square root is correctly rounded; torch's is not in every build.
        lengths = torch.from_numpy(np.sqrt(squares.cpu().numpy())).to(points.device)
        return cls(points.div_(lengths.clamp(min=1)[:, None]), lengths == 0)

    def distances(self, rows: Tensor, columns: Tensor) -> Tensor:
        distances = pair_distances(self.points, rows, self.points, columns)
        return distances.masked_fill_(self.is_zero[rows] | self.is_zero[columns], RIGHT_ANGLE)


def check_cluster_count(k: int, points: int) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= points:
        raise InputError(
            f'cannot make k={k!r} clusters of {points} points: use an integer in 1..{points}'
        )
