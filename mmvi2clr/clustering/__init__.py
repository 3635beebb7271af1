"""Exact, deterministic clustering: tensors in, tensors out, on the device of the features."""

from mmvi2clr.clustering.hierarchy import finch, level_of
from mmvi2clr.clustering.k_means import kmeans
from mmvi2clr.clustering.merge import merge_to_k
from mmvi2clr.clustering.neighbors import first_neighbors

__all__ = ['finch', 'first_neighbors', 'kmeans', 'level_of', 'merge_to_k']
