"""Laying lists of labels over embeddings, and a classifier from the few that there are."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.datasets.labels import NO_LABEL, number_labels
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

Lists = str | Path | Sequence[str | Path]
"""One list or folder of labelled videos, or several. A later label replaces an earlier one."""

_ROWS_AT_ONCE = 1024
_PENALTY = 0.02  # of squared weights, on unit rows
_FOLDS = 10
_SUSPICIOUS_ODDS = 3


def as_sequence(lists: Lists | None) -> list[str | Path]:
    return [lists] if isinstance(lists, str | Path) else list(lists or ())


def labels_for(embeddings: Embeddings, lists: Sequence[VideoList]) -> list[str]:
    """For each row the label of the listed segment that holds its middle, or ''."""
    in_file: dict[str, dict[Segment, str]] = defaultdict(dict)
    for videos in lists:
        numbers, classes = number_labels(videos.origin, videos.written, None, partial=True)
        for row, number in enumerate([] if numbers is None else numbers.tolist()):
            if number != NO_LABEL:
                segment = Segment.at(videos.address(row))
                label = classes[number] if classes else str(number)
                in_file[os.path.realpath(segment.path)][segment] = label
    labels, unused = np.full(len(embeddings.paths), '', object), []
    rows_of = rows_by_file(embeddings) if in_file else {}
    for path, labelled in in_file.items():
        rows = np.array(rows_of.get(path, ()), int)
        starts, ends = embeddings.starts[rows], embeddings.ends[rows]
        middles, is_exact = (starts + ends) / 2, np.zeros(len(rows), bool)
        # The shorter segment says more, and a row's own label says most.
        for segment in sorted(labelled, key=lambda each: each.start - each.end):
            is_own = (starts == segment.start) & (ends == segment.end)
            is_held = is_own | ((segment.start < middles) & (middles < segment.end))
            labels[rows[is_own | (is_held & ~is_exact)]] = labelled[segment]
            is_exact |= is_own
            unused += [segment] * (not is_held.any())
    if unused:
        message = f'{len(unused)} labelled videos have no features, such as {unused[0].address}.'
        if not labels.any():
            raise InputError(f'{message} Embed them too, with --window if they are segments.')
        logging.getLogger('mmvi2clr').warning(message)
    return labels.tolist()


def rows_by_file(embeddings: Embeddings) -> dict[str, list[int]]:
    """By real path."""
    real, rows = cache(os.path.realpath), defaultdict(list)
    for row, path in enumerate(embeddings.paths.tolist()):
        rows[real(path)].append(row)
    return rows


class Probe:
    """A linear classifier on the rows of `embeddings` that have a label."""

    def __init__(self, embeddings: Embeddings, labels: Sequence[str]) -> None:
        self.embeddings, self.rows = embeddings, np.flatnonzero(np.array(labels, str) != '')
        self.classes, self._numbers = np.unique(np.array(labels)[self.rows], return_inverse=True)
        if len(self.classes) < 2:
            raise InputError(f'The labels name {len(self.classes)} classes. Give two or more.')
        self._points = embeddings.unit_rows(rows=self.rows).numpy()
        self._model = self._fitted(slice(None))

    def _fitted(self, among: slice | np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=1 / _PENALTY, max_iter=300, class_weight='balanced')
        return model.fit(self._points[among], self._numbers[among])

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Rows × classes."""
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        units = (self.embeddings.unit_rows(rows=part).numpy() for part in parts)
        return np.concatenate([self._model.predict_proba(each) for each in units])

    def doubts(self) -> list[tuple[int, str, float]]:
        """The labelled rows that the other files' labels put firmly in another class, with that
        class and its probability, surest first."""
        files = np.unique(self.embeddings.paths[self.rows], return_inverse=True)[1]
        folds, found = min(_FOLDS, files.max() + 1), []
        for fitted, asked in GroupKFold(folds).split(files, groups=files) if folds > 1 else ():
            if len(set(self._numbers[fitted])) < 2:
                continue
            model = self._fitted(fitted)
            for at, row in zip(asked, model.predict_proba(self._points[asked]), strict=True):
                own = row[model.classes_ == self._numbers[at]]
                if own.size and row.max() > max(0.5, _SUSPICIOUS_ODDS * own[0]):
                    label = self.classes[model.classes_[row.argmax()]]
                    found.append((int(self.rows[at]), str(label), float(row.max())))
        return sorted(found, key=lambda each: -each[2])
