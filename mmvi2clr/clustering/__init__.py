"""Exact, deterministic clustering: tensors in, tensors out, on the device of the features."""

from .hierarchy import finch, level_of
from .lloyd import kmeans
from .merge import merge_to_k
from .neighbors import first_neighbors

__all__ = ['finch', 'first_neighbors', 'kmeans', 'level_of', 'merge_to_k']
