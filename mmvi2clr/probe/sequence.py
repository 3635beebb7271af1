"""From a probe's scores for the windows of a recording to its named events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

NOTHING = 'nothing'
"""The class of the time between events. It is never listed."""

_LEAST_SCORE = 1e-4
_GAP = 1.5  # hops


class Event(NamedTuple):
    """Some seconds of a recording, with their class and its mean probability over them."""

    video: str
    start: float
    end: float
    label: str
    confidence: float = 1.0


class WindowRun(NamedTuple):
    """N windows that follow each other in a recording: their rows, and their N + 1 borders."""

    video: str
    rows: np.ndarray
    borders: np.ndarray


def runs_of(paths: np.ndarray, starts: np.ndarray, ends: np.ndarray, hop: float) -> list[WindowRun]:
    """Neighbours meet half-way between their middles. A lost window ends a run."""
    middles = (starts + ends) / 2
    order = np.lexsort((middles, paths))
    is_new = (paths[order][1:] != paths[order][:-1]) | (np.diff(middles[order]) > _GAP * hop)
    runs: list[WindowRun] = []
    for rows in np.split(order, np.flatnonzero(is_new) + 1):
        video = str(paths[rows[0]])
        inner = (middles[rows][1:] + middles[rows][:-1]) / 2
        borders = np.concatenate([starts[rows[:1]], inner, ends[rows[-1:]]]).round(6)
        if runs and runs[-1].video == video and runs[-1].borders[-1] > borders[0]:
            borders[0] = runs[-1].borders[-1] = round((runs[-1].borders[-1] + borders[0]) / 2, 6)
        runs.append(WindowRun(video, rows, borders))
    return runs


@dataclass(frozen=True)
class SequenceModel:
    """A hidden Markov model of K classes, which sees what comes before and after each window.

    Args:
        spans: G × 2, the first and last offset of each group of neighbouring windows.
        weight: G × K × K, from each group's mean log-scores to a window's logits.
        bias: (K,).
        evidence: How much a window's logits count against the transitions.
        handicap: (K,), taken from the logits in choosing the states, but not for the confidence.
        states: (S,) the class of each state. A stored model may have a chain of them for a class.
        transitions: S × S, what is added for going from a window's state to the next one's.
    """

    spans: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    evidence: float
    handicap: np.ndarray
    states: np.ndarray
    transitions: np.ndarray

    @classmethod
    def for_clips(cls, thresholds: np.ndarray) -> 'SequenceModel':
        """For a probe that never saw a recording. It averages each window with its neighbours."""
        same = np.eye(len(thresholds))
        return cls(
            spans=np.array([[-1, 1]]),
            weight=same[None],
            bias=np.zeros(len(thresholds)),
            evidence=1.0,
            handicap=np.log(thresholds),
            states=np.arange(len(thresholds)),
            transitions=same - 1,
        )

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """N × K, from the probe's N × K scores for one run."""
        logits = np.tile(self.bias, (len(scores), 1))
        for span, weight in zip(self.spans, self.weight, strict=True):
            logits += neighbours_mean(scores, *span) @ weight
        return logits

    def events(self, run: WindowRun, logits: np.ndarray, classes: Sequence[str]) -> list[Event]:
        """The likeliest sequence of classes, as stretches."""
        evidence = self.evidence * (logits - self.handicap)
        chosen = self.states[_best_path(evidence, self.states, self.transitions)]
        confidences = softmax(logits, axis=1)[np.arange(len(chosen)), chosen]
        changes = [0, *(np.flatnonzero(np.diff(chosen)) + 1), len(chosen)]
        events = []
        for first, stop in pairwise(changes):
            start, end = run.borders[[first, stop]].tolist()
            confidence = round(float(confidences[first:stop].mean()), 4)
            events.append(Event(run.video, start, end, classes[chosen[first]], confidence))
        return events

    def as_dict(self) -> dict[str, Any]:
        """Numbers and lists of them, for a classifier's file and for ONNX's metadata."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> 'SequenceModel':
        arrays: Any = {name: np.array(value) for name, value in values.items()}
        return cls(**arrays | {'evidence': values['evidence']})


def neighbours_mean(scores: np.ndarray, first: int, last: int) -> np.ndarray:
    """For each window, the mean centred log-scores of those `first` to `last` windows later."""
    logs = np.log(scores + _LEAST_SCORE)
    logs -= logs.mean(axis=1, keepdims=True)
    rows = np.arange(len(logs))
    total = sum(logs.take(rows + offset, axis=0, mode='clip') for offset in range(first, last + 1))
    return np.asarray(total) / (last + 1 - first)


def _best_path(evidence: np.ndarray, states: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm, from N × K log-likelihoods to N states."""
    came_from = np.zeros((len(evidence), len(states)), np.int16)
    best = evidence[0, states]
    for step in range(1, len(evidence)):
        totals = best[:, None] + transitions
        came_from[step] = totals.argmax(axis=0)
        best = totals.max(axis=0) + evidence[step, states]
    path = np.full(len(evidence), best.argmax())
    for step in range(len(evidence) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path
