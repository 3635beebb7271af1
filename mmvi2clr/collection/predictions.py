"""The labels that `predict` gives, and their file."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.collection.few_labels import Probe, RowFinder
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.utils.csv_files import segment_columns, write_table
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment


class Prediction(NamedTuple):
    video: str
    label: str
    confidence: float
    start: float = 0.0
    end: float = math.inf


class Doubt(NamedTuple):
    """A given label, and the likelier one by the other given labels."""

    video: str
    given: str
    label: str
    confidence: float


@dataclass(frozen=True)
class Predictions:
    """A label for each readable video.

    Args:
        rows: Each one's `video`, `label`, `confidence`, `start` and `end`.
        skipped: The reason for each video that has no row, by its address.
        doubts: The given labels that look wrong, the surest first.

    Example:
        >>> [row.label for row in predict('classifier', 'videos').rows]
        ['calm', 'fight']
    """

    rows: list[Prediction]
    skipped: dict[str, str]
    doubts: list[Doubt] = field(default_factory=list)

    def save(self, path: str | Path) -> None:
        segments = [Segment(row.video, row.start, row.end) for row in self.rows]
        columns = segment_columns(segments, not all(each.is_whole for each in segments))
        columns['label'] = [row.label for row in self.rows]
        columns['confidence'] = [round(row.confidence, 4) for row in self.rows]
        write_table(path, columns)


def rows_of(
    wanted: VideoList, embeddings: Embeddings, exactly: bool
) -> tuple[np.ndarray, dict[str, str]]:
    """The rows of these videos, or else of any windows inside them, and why others have none."""
    finder = RowFinder(embeddings)
    find = finder.exactly if exactly else finder.inside
    rows = []
    skipped = {}
    for address in wanted.addresses():
        found = find(Segment.at(address))
        rows += found
        if not found:
            skipped[address] = embeddings.skipped.get(address, 'it has no features; embed it too')
    if not rows:
        address, reason = next(iter(skipped.items()))
        raise InputError(f'{wanted.origin}: no video can be labelled. {address}: {reason}')
    return np.array(list(dict.fromkeys(rows))), skipped


def by_probe(embeddings: Embeddings, labels: list[str], rows: np.ndarray) -> Predictions:
    probe, segments, found = Probe(embeddings, labels), embeddings.segments, []
    scores = probe.probabilities(rows)
    guesses = zip(probe.classes[scores.argmax(1)].tolist(), scores.max(1).tolist(), strict=True)
    for row, guess in zip(rows.tolist(), guesses, strict=True):
        label, confidence = (labels[row], 1.0) if labels[row] else guess
        found.append(Prediction(segments[row].path, label, confidence, *segments[row][1:]))
    doubts = [Doubt(segments[at].address, labels[at], new, p) for at, new, p in probe.doubts()]
    return Predictions(found, {}, doubts)
