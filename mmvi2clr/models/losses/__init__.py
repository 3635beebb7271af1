from mmvi2clr.models.losses.center_nce import CenterNCE
from mmvi2clr.models.losses.mil_nce import MILNCE

__all__ = ['CenterNCE', 'MILNCE']
