"""The labels that a classifier gives, and their file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmvi2clr.lists.csv_files import segment_columns, write_table
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.probe.novelty import capped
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
        novelty: How far each row lies from the labelled videos, if the classifier can tell. Above
            1 it is unlike them: its label is a guess, and its confidence at most 1 / K.
    """

    rows: list[Prediction]
    classes: list[str]
    scores: np.ndarray
    skipped: dict[str, str]
    doubts: list[Doubt] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    novelty: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        segments: Sequence[Segment],
        classes: list[str],
        scores: np.ndarray,
        chosen: np.ndarray,
        skipped: dict[str, str],
        novelty: np.ndarray | None = None,
    ) -> 'Predictions':
        """`chosen` has the number of each segment's class."""
        rows = []
        for at, ((path, start, end), number) in enumerate(zip(segments, chosen, strict=True)):
            confidence = float(scores[at, number])
            if novelty is not None:
                confidence = capped(confidence, novelty[at], len(classes))
            rows.append(Prediction(path, classes[number], confidence, start, end))
        return cls(rows, classes, scores, skipped, novelty=novelty)

    @property
    def unlike(self) -> list[int]:
        """The numbers of the rows that are unlike the labelled videos, and have no given label."""
        rows = [] if self.novelty is None else np.flatnonzero(self.novelty > 1).tolist()
        return [row for row in rows if not (self.given and self.given[row])]

    @property
    def segments(self) -> list[Segment]:
        return [Segment(row.video, row.start, row.end) for row in self.rows]

    def save(self, path: str | Path, all_scores: bool = False) -> None:
        """Writes a CSV file. With `all_scores`, each class has a column `score_CLASS`."""
        segments = self.segments
        columns = segment_columns(segments, not all(each.is_whole for each in segments))
        columns['label'] = [row.label for row in self.rows]
        columns['confidence'] = [round(row.confidence, 4) for row in self.rows]
        columns['confirmed'] = [
            'yes' if each else '' for each in self.given or [''] * len(segments)
        ]
        if self.novelty is not None:
            columns |= novelty_columns(self.novelty.tolist(), self.unlike)
        if all_scores:
            for name, scores in zip(self.classes, self.scores.T, strict=True):
                columns[f'score_{name}'] = scores.astype(float).round(4).tolist()
        write_table(path, columns)

    def save_page(self, path: Path, lists: Sequence[VideoList] = (), command: str = '') -> None:
        """Writes a page to confirm or correct them in.

        `lists` have the given labels, and `command` would give more videos to confirm.
        """
        row_of = {segment.address: row for row, segment in enumerate(self.segments)}
        doubts = {row_of[each.video]: each for each in self.doubts if each.video in row_of}
        shown: list[Any] = [doubts.get(row, each) for row, each in enumerate(self.rows)]
        write_predictions(
            path,
            [segment.address for segment in self.segments],
            [each.label for each in shown],
            [each.confidence for each in shown],
            self.given or None,
            lists=lists,
            suspected=list(doubts),
            unlike=self.unlike,
            command=command,
        )


def novelty_columns(novelty: Sequence[float], unlike: Iterable[int]) -> dict[str, list]:
    marked = set(unlike)
    return {
        'unlike': ['yes' if row in marked else '' for row in range(len(novelty))],
        'novelty': [round(each, 2) for each in novelty],
    }


def page_beside(output: str | Path | None) -> Path | None:
    """Where the page of a classifier's or a table's predictions goes."""
    if output and Path(output).suffix.lower() == '.html':
        raise InputError(f'{output}: its page gets that name. Give the file another ending.')
    return Path(output).with_suffix('.html') if output else None
