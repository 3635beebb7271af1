"""Laying a list of labels over embeddings, and a classifier from the few that there are."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

_ROWS_AT_ONCE = 1024
_PENALTY = 0.02  # of squared weights, on unit rows
_FOLDS = 10
_SUSPICIOUS_ODDS = 3


class RowFinder:
    """Finds a segment's rows in some embeddings, by its real path, in logarithmic time."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        self._real = cache(os.path.realpath)
        self._exact = defaultdict(list)
        in_file = defaultdict(list)
        middles = (embeddings.starts + embeddings.ends) / 2
        for row in np.argsort(middles, kind='stable').tolist():
            path, start, end = embeddings.segments[row]
            self._exact[self._real(path), start, end].append(row)
            in_file[self._real(path)].append(row)
        self._in_file = {path: (np.array(rows), middles[rows]) for path, rows in in_file.items()}

    def exactly(self, segment: Segment) -> list[int]:
        return self._exact.get((self._real(segment.path), segment.start, segment.end), [])

    def centred_in(self, segment: Segment) -> list[int]:
        """The rows whose middle lies inside the segment."""
        if self._real(segment.path) not in self._in_file:
            return []
        rows, middles = self._in_file[self._real(segment.path)]
        first = np.searchsorted(middles, segment.start, 'right')
        return rows[first : np.searchsorted(middles, segment.end, 'left')].tolist()

    def inside(self, segment: Segment) -> list[int]:
        """The rows that lie wholly inside the segment, or are it."""
        starts, ends = self._embeddings.starts, self._embeddings.ends
        rows = {*self.centred_in(segment), *self.exactly(segment)}
        return sorted(r for r in rows if segment.start <= starts[r] and ends[r] <= segment.end)


def labels_for(embeddings: Embeddings, labels: VideoList | None) -> list[str]:
    """For each row, the label of the listed segment that holds its middle, or ''."""
    entries = labelling_entries(embeddings, labels)
    names = labels.label_names() if labels else []
    return ['' if entry < 0 else names[entry] for entry in entries.tolist()]


def labelling_entries(embeddings: Embeddings, labels: VideoList | None) -> np.ndarray:
    """For each row, the place in the list of the entry that gives it its label, or -1."""
    entries = np.full(len(embeddings.paths), -1)
    if not labels:
        return entries
    names = labels.label_names()
    segments = {at: Segment.at(labels.address(at)) for at, name in enumerate(names) if name}
    finder = RowFinder(embeddings)
    unused = []
    # A shorter segment says more than a longer one, and a row's own label says most.
    for entry in sorted(segments, key=lambda at: segments[at].start - segments[at].end):
        rows = finder.centred_in(segments[entry])
        entries[rows] = entry
        if not rows and not finder.exactly(segments[entry]):
            unused.append(segments[entry].address)
    for entry, segment in segments.items():
        entries[finder.exactly(segment)] = entry
    if unused:
        message = f'{len(unused)} labelled videos have no features, such as {unused[0]}.'
        if (entries < 0).all():
            raise InputError(f'{message} Embed them too, with --window if they are segments.')
        logging.getLogger('mmvi2clr').warning(message)
    return entries


class Probe:
    """A linear classifier on the rows of `embeddings` that have a label."""

    def __init__(self, embeddings: Embeddings, labels: Sequence[str]) -> None:
        self.embeddings, self.rows = embeddings, np.flatnonzero(np.array(labels, str) != '')
        self.classes, self._numbers = np.unique(np.array(labels)[self.rows], return_inverse=True)
        if len(self.classes) < 2:
            raise InputError(f'The labels name {len(self.classes)} classes. Give two or more.')
        self._points = embeddings.unit_features(rows=self.rows)
        self._model = self._fitted(slice(None))

    def _fitted(self, among: slice | np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=1 / _PENALTY, max_iter=300, class_weight='balanced')
        return model.fit(self._points[among], self._numbers[among])

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Rows × classes."""
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        units = (self.embeddings.unit_features(rows=part) for part in parts)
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
