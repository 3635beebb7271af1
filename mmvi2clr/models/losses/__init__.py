"""The terms of `model.losses`, and their formulas as pure functions."""

from mmvi2clr.models.losses.base import LossTerm, Step
from mmvi2clr.models.losses.center import CenterNCE
from mmvi2clr.models.losses.distill import DistillTerm
from mmvi2clr.models.losses.formulas import center_nce, mil_nce
from mmvi2clr.models.losses.mil import MILNCE, MateTerm, SiblingTerm

__all__ = [
    'MILNCE',
    'CenterNCE',
    'DistillTerm',
    'LossTerm',
    'MateTerm',
    'SiblingTerm',
    'Step',
    'center_nce',
    'mil_nce',
]
