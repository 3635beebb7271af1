"""Sorting a collection into clusters, with its typical videos and its near-duplicates."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from mmengine.device import get_device

from mmvi2clr.clustering import finch, first_neighbors, merge_to_k
from mmvi2clr.clustering.duplicates import Duplicate, duplicates, narrowed
from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.evaluation.leaks import NEAR_DUPLICATE
from mmvi2clr.report.gallery import Clustered
from mmvi2clr.report.page import write_gallery
from mmvi2clr.utils.csv_files import segment_columns, write_table
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import all_or_none


@dataclass(frozen=True)
class Sorting:
    """`clusters[name][i]` is the cluster of `embeddings.paths[i]`, and `typical[name][c]` is the
    row of cluster c's most typical video. Names are 'level_0' (the finest), 'level_1', … and 'k'.
    """

    embeddings: Embeddings
    clusters: dict[str, np.ndarray]
    typical: dict[str, np.ndarray]
    duplicates: list[Duplicate]

    def save(self, folder: str | Path, labels: list[str] | None = None) -> None:
        """Writes clusters.csv, typical.csv, duplicates.csv and gallery.html: all, or none.

        The gallery starts from `labels`, one for each row, with '' for none.
        """
        with all_or_none(Path(folder)) as staging:
            self._write_tables(staging)
            self._write_gallery(staging, labels)

    def _write_tables(self, folder: Path) -> None:
        segments, has_times = self.embeddings.segments, self.embeddings.has_times

        def videos(rows: Iterable[int], title: str = 'video') -> dict[str, list]:
            return segment_columns([segments[row] for row in rows], has_times, title)

        levels = {name: labels.tolist() for name, labels in self.clusters.items()}
        write_table(folder / 'clusters.csv', videos(range(len(segments))) | levels)
        typical = []
        for name, labels in reversed(self.clusters.items()):
            sizes = np.bincount(labels)
            for number in np.argsort(-sizes, kind='stable').tolist():
                typical.append((self.typical[name][number], name, number, int(sizes[number])))
        rows, *columns = zip(*typical, strict=True)
        figures = dict(zip(('level', 'cluster', 'size'), columns, strict=True))
        write_table(folder / 'typical.csv', videos(rows) | figures)
        pairs = videos(pair.copy for pair in self.duplicates)
        pairs |= videos((pair.original for pair in self.duplicates), 'duplicate_of')
        pairs['similarity'] = [round(pair.similarity, 4) for pair in self.duplicates]
        write_table(folder / 'duplicates.csv', pairs)

    def _write_gallery(self, folder: Path, given: list[str] | None) -> None:
        k = len(self.typical['k']) if 'k' in self.typical else None
        # Only the levels finer than the k clusters lie inside them.
        nested = [
            labels
            for name, labels in self.clusters.items()
            if k is None or name == 'k' or len(self.typical[name]) > k
        ]
        addresses = [segment.address for segment in self.embeddings.segments]
        features = narrowed(self.embeddings.unit_rows())
        clustered = Clustered.of(addresses, torch.tensor(np.stack(nested)), features, given)
        write_gallery(
            clustered, folder / 'gallery.html', self.embeddings.skipped, k, self.duplicates
        )


def cluster(
    embeddings: Embeddings, *, k: int | None = None, duplicate_similarity: float = NEAR_DUPLICATE
) -> Sorting:
    """FINCH's hierarchy of the videos, and exactly `k` clusters too if asked."""
    if k is not None and not 1 <= k <= len(embeddings.paths):
        raise InputError(f'{len(embeddings.paths)} readable videos cannot make {k} clusters.')
    if not 0 < duplicate_similarity <= 1:
        raise InputError(f'The duplicate similarity is {duplicate_similarity}; give 0 to 1.')
    full = embeddings.unit_rows()
    features = narrowed(full)
    on_device = features.to(get_device())
    partitions = finch(on_device)
    levels = {f'level_{level}': labels.cpu() for level, labels in enumerate(partitions)}
    if k is not None:
        levels['k'] = merge_to_k(on_device, partitions, k).cpu()
    typical = {}
    for name, labels in levels.items():
        members, starts = ranked_members(labels, typicality(features, labels))
        typical[name] = members[starts[:-1]].numpy()
    copies = duplicates(full, first_neighbors(on_device).cpu(), duplicate_similarity)
    segments = embeddings.segments
    copies = [pair for pair in copies if not segments[pair.copy].overlaps(segments[pair.original])]
    clusters = {name: labels.numpy() for name, labels in levels.items()}
    return Sorting(embeddings, clusters, typical, copies)
