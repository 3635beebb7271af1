"""The former names of `fixed_views`, until their users have moved."""

from mmvi2clr.datasets.fixed_views import SegmentGroup as Stretch
from mmvi2clr.datasets.fixed_views import group_by_file as stretches
from mmvi2clr.datasets.fixed_views import read_fixed_views as sweep

MIDDLES = 'frames'

__all__ = ['MIDDLES', 'Stretch', 'stretches', 'sweep']
