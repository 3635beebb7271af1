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

from mmvi2clr.apis.embeddings import Embeddings
from mmvi2clr.datasets.labels import NO_LABEL, number_labels
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.errors import InputError
from mmvi2clr.segments import Segment

Lists = str | Path | Sequence[str | Path]
"""One list or folder of labelled videos, or several. A later label replaces an earlier one."""

_ROWS_AT_ONCE = 8192
_PENALTY = 0.02  # of squared weights, on unit rows
_FOLDS = 10
_SUSPICIOUS_ODDS = 3


def as_sequence(lists: Lists | None) -> list[str | Path]:
    return [lists] if isinstance(lists, str | Path) else list(lists or ())


def labels_for(embeddings: Embeddings, lists: Sequence[VideoList]) -> list[str]:
    """For each row the label of the listed segment that holds its middle, or ''."""
    real, labelled = cache(os.path.realpath), defaultdict(list)
    for videos in lists:
        numbers, classes = number_labels(videos.origin, videos.written, None, partial=True)
        for row, number in enumerate([] if numbers is None else numbers.tolist()):
            if number != NO_LABEL:
                segment, label = (
                    Segment.at(videos.address(row)),
                    classes[number] if classes else number,
                )
                labelled[real(segment.path)].append((segment, str(label)))
    labels = []
    used: set[Segment] = set()
    for path, start, end in embeddings.segments:
        middle = (start + end) / 2
        holders = [
            (abs(each.start - start), -place, each, label)
            for place, (each, label) in enumerate(labelled.get(real(path), ()))
            if each.start <= middle <= each.end
        ]
        labels.append(min(holders)[-1] if holders else '')
        used.update(holder[2] for holder in holders)
    if unused := [each for pairs in labelled.values() for each, _ in pairs if each not in used]:
        message = f'{len(unused)} labelled videos have no features, such as {unused[0].address}.'
        if not used:
            raise InputError(f'{message} Embed them too, with --window if they are segments.')
        logging.getLogger('mmvi2clr').warning(message)
    return labels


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
