"""How good some events are, going by labelled stretches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmvi2clr.probe.sequence import NOTHING, Event


class EventCounts(NamedTuple):
    """A labelled stretch is found if an event of its class overlaps it. An event that overlaps
    none of its class is false, in unlabelled time too."""

    found: int
    missed: int
    false: int

    @property
    def f1(self) -> float:
        return 2 * self.found / max(1, 2 * self.found + self.missed + self.false)


@dataclass(frozen=True)
class EventQuality:
    """How well the events of recordings were named by a model that never saw them.

    Args:
        accuracy: The share of the labelled time that is named rightly, from 0 to 1.
        baseline: That share for always answering `commonest`.
        commonest: The class with the most time.
        classes: Each class's events `found`, `missed` and `false`.
        hours: The length of the recordings.
    """

    accuracy: float
    baseline: float
    commonest: str
    classes: dict[str, EventCounts]
    hours: float

    @classmethod
    def of(
        cls, truth: Sequence[Event], events: Sequence[Event], durations: Mapping[str, float]
    ) -> 'EventQuality':
        """Both lists include the stretches of `NOTHING`. Time that has no event is wrong."""
        labelled: Counter = Counter()
        right = 0.0
        counts: dict[str, Counter] = defaultdict(Counter)
        all_given = by_video(truth)
        all_named = by_video(events)
        for video in durations:
            given = all_given[video]
            named = all_named[video]
            borders = np.unique([(each.start, each.end) for each in given + named])
            middles = (borders[1:] + borders[:-1]) / 2
            answers = labels_at(named, middles)
            pieces = zip(labels_at(given, middles), answers, np.diff(borders), strict=True)
            for label, answer, seconds in pieces:
                if label:
                    labelled[label] += seconds
                if label and label == answer:
                    right += seconds
            for label in {each.label for each in given + named} - {NOTHING, ''}:
                overlaps = _overlaps(_times_of(given, label), _times_of(named, label))
                counts[label]['found'] += int(overlaps.any(axis=1).sum())
                counts[label]['missed'] += int((~overlaps.any(axis=1)).sum())
                counts[label]['false'] += int((~overlaps.any(axis=0)).sum())
        ((commonest, most),) = labelled.most_common(1)
        return cls(
            accuracy=float(right / labelled.total()),
            baseline=float(most / labelled.total()),
            commonest=commonest,
            classes={label: EventCounts(**counts[label]) for label in sorted(counts)},
            hours=sum(durations.values()) / 3600,
        )

    def __str__(self) -> str:
        width = max(map(len, ['class', *self.classes]))
        lines = [
            f'Labelled time that is named rightly: {self.accuracy:.1%}. '
            f'Baseline, always {self.commonest}: {self.baseline:.1%}.',
            f'  {"class":{width}}  found  missed  false  false an hour',
        ]
        for name, (found, missed, false) in self.classes.items():
            rate = false / self.hours
            lines.append(f'  {name:{width}}  {found:5}  {missed:6}  {false:5}  {rate:13.1f}')
        return '\n'.join(lines)


def by_video(events: Iterable[Event]) -> dict[str, list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[event.video].append(event)
    return groups


def labels_at(stretches: Sequence[Event], times: np.ndarray) -> np.ndarray:
    """The label at each of the sorted times, or ''. Of two stretches, the shorter one holds."""
    labels = np.full(len(times), '', object)
    for stretch in sorted(stretches, key=lambda each: each.start - each.end):
        first, stop = times.searchsorted([stretch.start, stretch.end])
        labels[first:stop] = stretch.label
    return labels


def _times_of(events: Sequence[Event], label: str) -> np.ndarray:
    return np.array([(e.start, e.end) for e in events if e.label == label]).reshape(-1, 2)


def _overlaps(given: np.ndarray, named: np.ndarray) -> np.ndarray:
    return (given[:, :1] < named[:, 1]) & (named[:, 0] < given[:, 1:])
