"""Validation videos that are near-copies of training videos."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.evaluation.retrieval import nearest, standardize

NEAR_DUPLICATE = 0.99


def warn_of_copies(streams: Sequence[Tensor], is_query: Tensor, names: Sequence[str]) -> bool:
    """Tells whether it warned. `streams` are each encoder's features, which count equally."""
    if is_query.all():
        return False
    rows = normalize(torch.cat([normalize(standardize(each, each)) for each in streams], 1))
    queries, gallery = is_query.nonzero()[:, 0], (~is_query).nonzero()[:, 0]
    twins = gallery[nearest(rows[queries], rows[gallery], 1)[:, 0]]
    is_copy = (rows[queries] * rows[twins]).sum(1) >= NEAR_DUPLICATE
    if is_copy.any():
        copy, original = (names[int(each[is_copy][0])] for each in (queries, twins))
        logging.getLogger('mmvi2clr').warning(
            f'{int(is_copy.sum())} validation videos are near-duplicates of training videos, such '
            f'as {copy} of {original}. That flatters the '
            'scores; `mmvi2clr split` keeps copies on one side.'
        )
    return bool(is_copy.any())
