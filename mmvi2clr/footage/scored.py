"""The labelled videos that a score is taken on: queries, and the gallery that they search."""

import logging
import os
from collections.abc import Iterable, Sequence

import numpy as np

from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.lists.sources import source_numbers
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError


class ScoredVideos:
    """The `queries`, and after them at most `max_gallery` other videos of `gallery`.

    Without a gallery, the queries search each other. `rows` chooses some of the queries.
    """

    def __init__(
        self,
        queries: VideoList,
        gallery: VideoList | None,
        max_gallery: int | None = None,
        rows: list[int] | None = None,
        distributed: bool = False,
    ) -> None:
        asked = list(range(len(queries))) if rows is None else rows
        self.origin = queries.origin
        self.num_queries = len(asked)
        self.addresses = [queries.address(row) for row in asked]
        self.labels = labels_of(queries)[asked]
        query_sources = queries.source_names()
        recordings = recordings_of(queries, asked, distributed=distributed).numbers
        # A recording goes by the name of its first video, which the gallery may share.
        firsts = np.unique(recordings, return_index=True)[1]
        sources = [query_sources[asked[first]] for first in firsts[recordings]]
        if gallery is not None:
            gallery_labels, query_labels = shared_labels(gallery, queries)
            drawn = np.sort(np.random.default_rng(0).permutation(len(gallery))[:max_gallery])
            taken = set(map(os.path.normpath, self.addresses))  # A query must not find itself.
            searched = [row for row in drawn if os.path.normpath(gallery.address(row)) not in taken]
            gallery_sources = gallery.source_names()
            self.addresses += [gallery.address(row) for row in searched]
            self.labels = np.concatenate([query_labels[asked], gallery_labels[searched]])
            sources += [gallery_sources[row] for row in searched]
        self.sources = source_numbers(sources)


def shared_labels(train: VideoList, val: VideoList) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' labels in one numbering, even if one lacks a class."""
    train_labels = labels_of(train)
    val_labels, classes = val.number_labels(train.classes)
    if val_labels is None:
        val_labels = labels_of(val)
    if (train.classes is None) != (classes is None):
        raise InputError(
            f'{train.origin} and {val.origin}: one has class names and the other numbers. '
            'Label both the same way.'
        )
    return train_labels, val_labels


def labels_of(videos: VideoList) -> np.ndarray:
    if videos.labels is None:
        raise InputError(
            f'{videos.origin}: these videos need labels. Give a list with a label after each '
            'path, or a folder with a subfolder per class.'
        )
    return videos.labels


def rows_of_classes(videos: VideoList, classes: Sequence[str], rows: Iterable[int]) -> list[int]:
    """Those of `rows` whose label is one of a classifier's `classes`. It logs the others."""
    names = videos.label_names()
    if not any(names):
        labels_of(videos)
    known = set(classes)
    kept = [row for row in rows if names[row] in known]
    if others := [row for row, name in enumerate(names) if name not in known]:
        label = names[others[0]]
        fault = f'the classifier has no class {label!r}' if label else 'it has no label'
        example = f'such as {videos.name(others[0])}: {fault}'
        if not kept:
            raise InputError(
                f'{videos.origin}: no video can be scored, {example}. The classes are '
                f'{", ".join(classes)}.'
            )
        logging.getLogger('mmvi2clr').warning(
            f'{videos.origin}: leaving out {len(others)} videos, {example}.'
        )
    return kept
