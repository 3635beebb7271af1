"""Old names, until their users have moved."""

from mmvi2clr.clustering.pca import reduce_with_pca as narrowed  # noqa: F401
from mmvi2clr.datasets.copies import Copy as Duplicate  # noqa: F401
