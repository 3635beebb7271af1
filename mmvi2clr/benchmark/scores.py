"""What the benchmark measures on one network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.clustering.clusters import LEFT_OUT
from mmvi2clr.evaluation import score
from mmvi2clr.evaluation.purity import link_purity
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.models.pretrained import Pretrained

UNREAD = '-'
CLIPS = 4


def score_network(pretrained: Pretrained, data: DataSet) -> dict[str, Any]:
    """`scores[stream][name]` in percent, and `hits[stream][name]`, which has a mark for each
    query: '1', '0' or `UNREAD`."""
    scored = data.scored
    encoder = Encoder.loaded(pretrained).using(CLIPS, num_workers=0)
    embedded, rows = encoder.embed_addresses(scored.addresses, str(data.videos))
    is_query = rows < scored.num_queries
    streams = list(pretrained.specs)
    if len(streams) > 1:
        streams.append('joint')

    result: dict[str, Any] = {'scores': {}, 'hits': {}}
    for stream in streams:
        found = score(
            getattr(embedded, stream),
            scored.labels[rows],
            scored.sources[rows],
            is_query,
            ks=[1],
            rescale=stream != 'joint',
        )
        result['scores'][stream] = {name: float(each) for name, each in found.items()}
        result['hits'][stream] = {
            name: _as_marks(each.hits, rows[is_query], scored.num_queries)
            for name, each in found.items()
        }
    return result


def purity_of(clusters: Tensor, data: DataSet) -> float | None:
    """The link purity of the training videos' `clusters`."""
    labels = torch.from_numpy(data.scored.labels[-len(clusters) :])
    sources = torch.from_numpy(data.scored.sources[-len(clusters) :])
    is_member = clusters != LEFT_OUT
    return link_purity(clusters[is_member], labels[is_member], sources[is_member])


def _as_marks(hits: np.ndarray, rows: np.ndarray, num_queries: int) -> str:
    marks = np.full(num_queries, UNREAD)
    marks[rows] = np.where(hits, '1', '0')
    return ''.join(marks)
