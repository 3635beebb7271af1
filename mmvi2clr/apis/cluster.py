"""Sorting a collection into clusters, with its typical videos and its near-duplicates."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.device import get_device
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.apis.embed import Embeddings
from mmvi2clr.apis.likeness import unit_rows
from mmvi2clr.clustering import finch, first_neighbors, merge_to_k
from mmvi2clr.clustering.typical import ranked_members, typicality
from mmvi2clr.errors import InputError
from mmvi2clr.files import all_or_none, atomic_write
from mmvi2clr.report.gallery import Collection
from mmvi2clr.report.page import write_gallery

_WIDEST = 256  # the search for neighbours costs N² × width
_ROWS_AT_ONCE = 1024
_FORMULA_STARTS = ('=', '+', '-', '@', '\t', '\r', '\n', ' ')


class Duplicate(NamedTuple):
    """Rows. The original is the earlier one, and is never itself listed as a copy."""

    copy: int
    original: int
    similarity: float


@dataclass(frozen=True)
class Sorting:
    """`clusters[name][i]` is the cluster of `embeddings.paths[i]`, and `typical[name][c]` is the
    row of cluster c's most typical video. Names are 'level_0' (the finest), 'level_1', … and 'k'.
    """

    embeddings: Embeddings
    clusters: dict[str, np.ndarray]
    typical: dict[str, np.ndarray]
    duplicates: list[Duplicate]

    def save(self, folder: str | Path) -> None:
        """Writes clusters.csv, typical.csv, duplicates.csv and gallery.html: all, or none."""
        with all_or_none(Path(folder)) as staging:
            self._write(staging)

    def _write(self, folder: Path) -> None:
        paths = self.embeddings.paths.tolist()
        cells = [_as_text(path) for path in paths]
        columns = [labels.tolist() for labels in self.clusters.values()]
        rows = zip(cells, *columns, strict=True)
        _write_table(folder / 'clusters.csv', ['video', *self.clusters], rows)
        typical = []
        for name, labels in reversed(self.clusters.items()):
            sizes = np.bincount(labels)
            for number in np.argsort(-sizes, kind='stable'):
                typical.append((cells[self.typical[name][number]], name, number, sizes[number]))
        _write_table(folder / 'typical.csv', ['video', 'level', 'cluster', 'size'], typical)
        copies = [(cells[a], cells[b], round(alike, 4)) for a, b, alike in self.duplicates]
        _write_table(folder / 'duplicates.csv', ['video', 'duplicate_of', 'similarity'], copies)

        k = len(self.typical['k']) if 'k' in self.typical else None
        # Only the levels finer than the k clusters lie inside them.
        nested = [
            labels
            for name, labels in self.clusters.items()
            if k is None or name == 'k' or len(self.typical[name]) > k
        ]
        features = _narrowed(unit_rows(self.embeddings, self.embeddings))
        collection = Collection.of_paths(paths, torch.tensor(np.stack(nested)), features)
        write_gallery(collection, folder / 'gallery.html', self.embeddings.skipped, k)


def cluster(
    embeddings: Embeddings, *, k: int | None = None, duplicate_similarity: float = 0.99
) -> Sorting:
    """FINCH's hierarchy of the videos, and exactly `k` clusters too if asked."""
    if k is not None and not 1 <= k <= len(embeddings.paths):
        raise InputError(f'{len(embeddings.paths)} readable videos cannot make {k} clusters.')
    if not 0 < duplicate_similarity <= 1:
        raise InputError(f'The duplicate similarity is {duplicate_similarity}; give 0 to 1.')
    full = unit_rows(embeddings, embeddings)
    features = _narrowed(full)
    on_device = features.to(get_device())
    partitions = finch(on_device)
    levels = {f'level_{level}': labels.cpu() for level, labels in enumerate(partitions)}
    if k is not None:
        levels['k'] = merge_to_k(on_device, partitions, k).cpu()
    typical = {}
    for name, labels in levels.items():
        members, starts = ranked_members(labels, typicality(features, labels))
        typical[name] = members[starts[:-1]].numpy()
    duplicates = _duplicates(full, first_neighbors(on_device).cpu(), duplicate_similarity)
    clusters = {name: labels.numpy() for name, labels in levels.items()}
    return Sorting(embeddings, clusters, typical, duplicates)


def _narrowed(features: Tensor) -> Tensor:
    """Unit rows along the principal directions."""
    if features.shape[1] <= _WIDEST:
        return features
    directions = torch.linalg.eigh((features.T @ features).double()).eigenvectors[:, -_WIDEST:]
    return normalize(features @ directions.float())


def _duplicates(features: Tensor, neighbors: Tensor, threshold: float) -> list[Duplicate]:
    """Each copy is that similar to its original itself, not through a chain of others."""
    threshold -= 1e-5  # rounding must not hide exact copies from a threshold of 1
    close = torch.einsum('nd,nd->n', features, features[neighbors]) >= threshold
    suspects = close.nonzero()[:, 0]
    points, rows = features[suspects], suspects.tolist()
    free = torch.ones(len(rows), dtype=torch.bool)
    found = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        for first, similarity in enumerate(points[start : start + _ROWS_AT_ONCE] @ points.T, start):
            if free[first]:
                free[first] = False
                copies = (free & (similarity >= threshold)).nonzero()[:, 0]
                free[copies] = False
                found += [Duplicate(rows[i], rows[first], float(similarity[i])) for i in copies]
    return found


def _as_text(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return os.path.join(os.curdir, path) if path.startswith(_FORMULA_STARTS) else path


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *rows])
    with atomic_write(path) as file:
        # Without the byte-order mark, Excel garbles every name that is not ASCII.
        file.write(table.getvalue().encode('utf-8-sig', 'surrogateescape'))
