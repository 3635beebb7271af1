"""The labels that a classifier gives, and their file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmvi2clr.lists.csv_files import segment_columns, write_table
from mmvi2clr.report.review import write_predictions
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
        classes: The names of the K classes.
        scores: Rows × K probabilities. A row's confidence is that of its label.
        skipped: The reason for each video that has no row, by its address.
        doubts: The given labels that look wrong, the surest first.
        given: The label that the user gave each row, or ''. It is empty if there are none.

    Example:
        >>> [row.label for row in predict('classifier.pth', 'videos').rows]
        ['calm', 'fight']
    """

    rows: list[Prediction]
    classes: list[str]
    scores: np.ndarray
    skipped: dict[str, str]
    doubts: list[Doubt] = field(default_factory=list)
    given: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        segments: Sequence[Segment],
        classes: list[str],
        scores: np.ndarray,
        chosen: np.ndarray,
        skipped: dict[str, str],
    ) -> 'Predictions':
        """`chosen` has the number of each segment's class."""
        rows = [
            Prediction(path, classes[number], float(row[number]), start, end)
            for (path, start, end), row, number in zip(segments, scores, chosen, strict=True)
        ]
        return cls(rows, classes, scores, skipped)

    @property
    def segments(self) -> list[Segment]:
        return [Segment(row.video, row.start, row.end) for row in self.rows]

    def save(self, path: str | Path, all_scores: bool = False) -> None:
        """Writes a CSV file. With `all_scores`, each class has a column `score_CLASS`."""
        segments = self.segments
        columns = segment_columns(segments, not all(each.is_whole for each in segments))
        columns['label'] = [row.label for row in self.rows]
        columns['confidence'] = [round(row.confidence, 4) for row in self.rows]
        if all_scores:
            for name, scores in zip(self.classes, self.scores.T, strict=True):
                columns[f'score_{name}'] = scores.astype(float).round(4).tolist()
        write_table(path, columns)

    def save_page(self, path: Path, labelled_at: float | None = None) -> None:
        """Writes a page to confirm or correct them in: the doubts, and then the least sure."""
        addresses = [segment.address for segment in self.segments]
        doubts = {doubt.video: doubt for doubt in self.doubts}
        shown: list[Any] = [
            doubts.get(at, row) for at, row in zip(addresses, self.rows, strict=True)
        ]
        labels = [each.label for each in shown]
        confidences = [each.confidence for each in shown]
        given = self.given or None
        write_predictions(path, addresses, labels, confidences, given, labelled_at=labelled_at)


def page_beside(output: str | Path | None) -> Path | None:
    """Where the page of a classifier's or a table's predictions goes."""
    if output and Path(output).suffix.lower() == '.html':
        raise InputError(f'{output}: its page gets that name. Give the file another ending.')
    return Path(output).with_suffix('.html') if output else None
