"""Sorting a collection into clusters, with its typical videos and its copies."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from mmvi2clr.clustering import finch, merge_to_k
from mmvi2clr.clustering.pca import reduce_with_pca
from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.footage.copies import Copy, find_copies
from mmvi2clr.lists.csv_files import segment_columns, write_table
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.report.gallery import Clustered, write_gallery
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class SortedVideos:
    """The clusters of N embeddings. `apis.Sorting` describes the fields."""

    embeddings: Embeddings
    clusters: dict[str, np.ndarray]
    typical: dict[str, np.ndarray]
    duplicates: list[Copy]


def find_clusters(embeddings: Embeddings, k: int | None) -> SortedVideos:
    """FINCH's levels, and exactly `k` clusters too if that is given."""
    if k is not None and not 1 <= k <= len(embeddings.paths):
        raise InputError(f'{len(embeddings.paths)} readable videos cannot make {k} clusters.')
    features = reduce_with_pca(torch.from_numpy(embeddings.unit_features()))
    on_device = features.to('cuda' if torch.cuda.is_available() else 'cpu')
    partitions = finch(on_device)
    levels = {f'level_{level}': labels.cpu() for level, labels in enumerate(partitions)}
    if k is not None:
        levels['k'] = merge_to_k(on_device, partitions, k).cpu()

    typical = {}
    for name, labels in levels.items():
        members, starts = ranked_members(labels, typicality(features, labels))
        typical[name] = members[starts[:-1]].numpy()

    copies = find_copies([segment.address for segment in embeddings.segments])
    clusters = {name: labels.numpy() for name, labels in levels.items()}
    return SortedVideos(embeddings, clusters, typical, copies)


def write_clusters(found: SortedVideos, file: Path) -> None:
    columns = _video_columns(found, range(len(found.embeddings.paths)))
    for name, labels in found.clusters.items():
        columns[name] = labels.tolist()
    write_table(file, columns)


def write_typical(found: SortedVideos, file: Path) -> None:
    """The coarsest level comes first, and within a level the largest cluster."""
    rows = []
    figures: dict[str, list] = {'level': [], 'cluster': [], 'size': []}
    for name, labels in reversed(found.clusters.items()):
        sizes = np.bincount(labels)
        by_size = np.argsort(-sizes, kind='stable')
        rows += found.typical[name][by_size].tolist()
        figures['level'] += [name] * len(sizes)
        figures['cluster'] += by_size.tolist()
        figures['size'] += sizes[by_size].tolist()
    write_table(file, _video_columns(found, rows) | figures)


def write_duplicates(found: SortedVideos, file: Path) -> None:
    columns = _video_columns(found, (pair.copy for pair in found.duplicates))
    columns |= _video_columns(found, (pair.original for pair in found.duplicates), 'duplicate_of')
    columns['similarity'] = [round(pair.similarity, 4) for pair in found.duplicates]
    write_table(file, columns)


def write_cluster_page(
    found: SortedVideos, file: Path, labels: list[str] | None, listed: VideoList | None
) -> None:
    levels = found.clusters
    k = len(found.typical['k']) if 'k' in levels else None
    if k is not None:
        # The page nests its levels, and only those finer than the k clusters lie inside them.
        finer = {name: levels[name] for name in levels if len(found.typical[name]) > k}
        levels = finer | {'k': levels['k']}
    embeddings = found.embeddings
    addresses = [segment.address for segment in embeddings.segments]
    partitions = torch.from_numpy(np.stack(list(levels.values())))
    features = reduce_with_pca(torch.from_numpy(embeddings.unit_features()))
    clustered = Clustered(addresses, partitions, features, labels)
    motion_pooled = embeddings.made_by.get('pooling', '').startswith('MotionPooling')
    write_gallery(
        clustered,
        file,
        embeddings.skipped,
        k,
        found.duplicates,
        lists=[listed],
        motion_pooled=motion_pooled,
    )


def _video_columns(
    found: SortedVideos, rows: Iterable[int], title: str = 'video'
) -> dict[str, list]:
    segments = found.embeddings.segments
    return segment_columns([segments[row] for row in rows], found.embeddings.has_times, title)
