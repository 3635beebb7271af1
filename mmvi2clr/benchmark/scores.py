"""What the benchmark measures on one network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.clustering.clusters import LEFT_OUT
from mmvi2clr.collection.evaluate import score_encoder
from mmvi2clr.features.encoder import Encoder

UNREAD = '-'


def scores_and_hits(encoder: Encoder, data: DataSet) -> dict[str, Any]:
    """`scores[stream][name]` in percent, and `hits[stream][name]`, which has a mark for each
    query: '1', '0' or `UNREAD`."""
    by_stream, rows = score_encoder(encoder, data.scored, ks=[1])
    result: dict[str, Any] = {'scores': {}, 'hits': {}}
    for stream, scores in by_stream.items():
        result['scores'][stream] = {name: float(each) for name, each in scores.items()}
        result['hits'][stream] = {
            name: _as_marks(each.hits, rows, data.scored.num_queries)
            for name, each in scores.items()
        }
    return result


def purity_of(clusters: Tensor, data: DataSet) -> float | None:
    """The link purity of the training videos' `clusters`."""
    labels = torch.from_numpy(data.scored.labels[-len(clusters) :])
    sources = torch.from_numpy(data.scored.sources[-len(clusters) :])
    is_member = clusters != LEFT_OUT
    return link_purity(clusters[is_member], labels[is_member], sources[is_member])


def link_purity(clusters: Tensor, labels: Tensor, groups: Tensor) -> float | None:
    """Of the videos whose cluster holds other groups, the mean share of those mates that have the
    video's class. None if no cluster does."""

    def alike(*columns: Tensor) -> Tensor:
        _, kind, counts = torch.stack(columns, 1).unique(
            dim=0, return_inverse=True, return_counts=True
        )
        return counts[kind]

    links = alike(clusters) - alike(clusters, groups)
    right = alike(clusters, labels) - alike(clusters, labels, groups)
    return 100 * float((right / links)[links > 0].mean()) if links.any() else None


def _as_marks(hits: np.ndarray, rows: np.ndarray, num_queries: int) -> str:
    marks = np.full(num_queries, UNREAD)
    marks[rows] = np.where(hits, '1', '0')
    return ''.join(marks)
