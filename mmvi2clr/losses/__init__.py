from mmvi2clr.losses.center_nce import CenterNCE
from mmvi2clr.losses.mil_nce import MILNCE

__all__ = ['CenterNCE', 'MILNCE']
