"""Scoring features against labels."""

from mmvi2clr.evaluation.scores import Score, score

__all__ = ['Score', 'score']
