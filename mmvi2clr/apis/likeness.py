"""The space in which `cluster` and `search` compare videos."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.apis.embed import Embeddings
from mmvi2clr.evaluation.retrieval import standardize

BOTH_ENCODERS = ('video', 'image')


def unit_rows(
    embeddings: Embeddings, collection: Embeddings, encoders: Sequence[str] = BOTH_ENCODERS
) -> Tensor:
    """Rows whose dot product is the encoders' mean cosine similarity.

    Backbone features share a large mean, which would make all videos alike, so they are
    standardised by the statistics of `collection`.
    """
    parts = []
    for encoder in encoders:
        rows, reference = (torch.tensor(getattr(e, encoder)) for e in (embeddings, collection))
        parts.append(normalize(standardize(rows, reference)))
    return normalize(torch.cat(parts, 1))
