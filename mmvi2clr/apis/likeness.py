"""The space in which `cluster` and `search` compare videos."""

import torch
from torch import Tensor

from mmvi2clr.apis.embed import Embeddings
from mmvi2clr.evaluation.retrieval import standardize
from mmvi2clr.models.joint import side_by_side

ENCODERS = ('video', 'image')


def unit_rows(embeddings: Embeddings, collection: Embeddings, still: bool = False) -> Tensor:
    """Rows whose dot product is the encoders' cosine similarities, weighted by their shares. To
    compare with a `still`, the image encoder has the whole share.

    Backbone features share a large mean, which would make all videos alike, so they are
    standardised by the statistics of `collection`.
    """
    video, image = (
        standardize(*(torch.tensor(getattr(each, encoder)) for each in (embeddings, collection)))
        for encoder in ENCODERS
    )
    return side_by_side(video, image, 0 if still else collection.video_share)
