"""Fitting a probe and a `SequenceModel` to labelled stretches of recordings.

The sequence model learns from the probe's scores for recordings that the probe never saw, so it
learns how far to trust them on new ones. Its transitions are fixed: learning how long the classes
last, and which follows which, named no more time rightly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from mmvi2clr.probe.event_quality import EventQuality, by_video, labels_at
from mmvi2clr.probe.fitting import FOLDS, fit_probe
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.novelty import NoveltyDetector, fit_detector
from mmvi2clr.probe.sequence import Event, SequenceModel, WindowRun, neighbours_mean
from mmvi2clr.utils.errors import InputError

PARTS_OF_ONE_RECORDING = 5
_SPANS = np.array([[-16, -8], [-7, -4], [-3, -1], [0, 0], [1, 3], [4, 7], [8, 16]])
_USUAL_SHARES = np.array([0, 0, 0.3, 0.4, 0.3, 0, 0])  # of each span, before any labels are seen
_PENALTY_OF_SHARES = 10.0
_PENALTY_ACROSS_CLASSES = 100.0
_PROBE_PENALTY = 3.0  # greater than for clips, since overlapping windows nearly repeat each other
_NEVER = -1e9
# Each is tried on the held-out recordings, and the first of equals wins. At 0 the classes are as
# common as their labels, and at 1 equally likely.
_PRIOR_CORRECTIONS = (0.5, 0.0, 1.0)


class FittedSequence(NamedTuple):
    probe: Probe
    model: SequenceModel
    detector: NoveltyDetector | None
    held_out: list[Event]
    quality: EventQuality


def fit_sequence(
    video: np.ndarray,
    image: np.ndarray,
    video_share: float,
    runs: Sequence[WindowRun],
    stretches: Sequence[Event],
    sources: Mapping[str, int],
) -> FittedSequence:
    """From the windows' features, their runs, and the stretches and source of each recording."""
    names = _window_labels(runs, stretches, len(video))
    classes = sorted(set(names) - {''})
    if lost := {each.label for each in stretches} - {'', *classes}:
        raise InputError(
            f'No window has the class {min(lost)!r}: its stretches are unreadable, or covered by '
            'others. Check their times, or give a shorter --hop.'
        )
    labels = np.array([classes.index(name) if name else -1 for name in names])
    groups = _groups(runs, sources, labels)
    rows = np.flatnonzero(labels >= 0)
    streams = video[rows], image[rows]
    probe, held_out = fit_probe(
        *streams, list(names[rows]), groups[rows], video_share, classes, _PROBE_PENALTY
    )
    detector = fit_detector(*streams, probe.standardizer.video_share, held_out)
    scores = probe.scores(video, image)  # It never saw the labels of the other rows.
    scores[rows] = held_out.scores
    context = np.zeros((len(scores), len(_SPANS), len(classes)))
    for run in runs:
        for number, span in enumerate(_SPANS):
            context[run.rows, number] = neighbours_mean(scores[run.rows], *span)
    smoother = SequenceModel.for_clips(probe.thresholds)
    prior = np.log(probe.thresholds)

    def model_from(used: np.ndarray) -> SequenceModel:
        weight, bias = _fit_context(context[used], labels[used])
        return replace(smoother, spans=_SPANS, weight=weight, bias=bias + prior)

    rows = rows[held_out.has_training_class]
    folds = groups % FOLDS
    held_runs = []
    for fold in np.unique(folds):
        model = model_from(rows[folds[rows] != fold])
        for run in runs:
            for part in _parts_of(run, folds[run.rows] == fold):
                held_runs.append((model, part, model.logits(scores[part.rows])))

    durations = {run.video: float(run.borders[-1]) for run in runs}
    final = model_from(rows)
    trials = []
    for correction in _PRIOR_CORRECTIONS:
        events = []
        for model, run, logits in held_runs:
            events += replace(model, handicap=correction * prior).events(run, logits, classes)
        tried = replace(final, handicap=correction * prior)
        quality = EventQuality.of(stretches, events, durations)
        trials.append(FittedSequence(probe, tried, detector, sorted(events), quality))
    return max(trials, key=lambda trial: _merit(trial.quality))


def _merit(quality: EventQuality) -> float:
    """Time alone would give up rare events, and events alone would let them grow too long."""
    return quality.accuracy + float(np.mean([each.f1 for each in quality.classes.values()]))


def _window_labels(runs: Sequence[WindowRun], stretches: Sequence[Event], count: int) -> np.ndarray:
    """The label at the middle of each window's own time, or ''. A stretch that is too short to
    hold a middle takes the window that it falls in."""
    labels = np.full(count, '', object)
    of_video = by_video(stretches)
    for video, rows, borders in runs:
        middles = (borders[1:] + borders[:-1]) / 2
        labels[rows] = labels_at(of_video[video], middles)
        for _, start, end, label, _ in of_video[video]:
            first, stop = middles.searchsorted([start, end])
            place = borders.searchsorted((start + end) / 2, 'right') - 1
            if first == stop and 0 <= place < len(rows):
                labels[rows[place]] = label
    return labels


def _groups(
    runs: Sequence[WindowRun], sources: Mapping[str, int], labels: np.ndarray
) -> np.ndarray:
    """For each window, the number of what is held out with it: its source or, if there is only
    one, a part of that with an equal share of the labels."""
    groups = np.zeros(len(labels), int)
    numbers: dict[int, int] = {}
    for run in runs:
        groups[run.rows] = numbers.setdefault(sources[run.video], len(numbers))
    if len(numbers) == 1:
        order = np.concatenate([run.rows for run in runs])
        labelled_so_far = np.cumsum(labels[order] >= 0)
        groups[order] = labelled_so_far * PARTS_OF_ONE_RECORDING // (labelled_so_far[-1] + 1)
    return groups


def _parts_of(run: WindowRun, is_wanted: np.ndarray) -> list[WindowRun]:
    edges = np.flatnonzero(np.diff(is_wanted, prepend=False, append=False)).reshape(-1, 2)
    return [WindowRun(run.video, run.rows[a:b], run.borders[a : b + 1]) for a, b in edges]


def _fit_context(context: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression from N × G × K, in which each class weighs the same.

    A span's weights are a share of each class's own score, which few labels can set, and a
    K × K table across classes, which takes many.
    """
    _, spans, classes = context.shape
    inputs = context.reshape(-1, spans * classes)
    targets = np.eye(classes)[labels]
    counts = targets.sum(axis=0)
    row_weights = 1 / counts[labels]
    row_weights *= row_weights.sum() / max(np.square(row_weights).sum(), 1e-12)
    absent = np.where(counts > 0, 0, _NEVER)  # Such a class keeps the probe's own score.

    def unpack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares, bias, across = np.split(values, [spans, spans + classes])
        own = (_USUAL_SHARES + shares)[:, None, None] * np.eye(classes)
        return own + across.reshape(spans, classes, classes), bias

    penalties = np.full(spans + classes + spans * classes**2, _PENALTY_ACROSS_CLASSES)
    penalties[:spans] = _PENALTY_OF_SHARES
    penalties[spans : spans + classes] = 1

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        weight, bias = unpack(values)
        chances = softmax(inputs @ weight.reshape(-1, classes) + bias + absent, axis=1)
        nll = -row_weights @ np.log((chances * targets).sum(axis=1) + 1e-300)
        errors = (chances - targets) * row_weights[:, None]
        slopes = (inputs.T @ errors).reshape(weight.shape)
        gradient = [np.trace(slopes, axis1=1, axis2=2), errors.sum(axis=0), slopes.ravel()]
        return nll + penalties @ values**2 / 2, np.concatenate(gradient) + penalties * values

    start = np.zeros(len(penalties))
    return unpack(minimize(cost, start, jac=True, method='L-BFGS-B', options={'maxiter': 60}).x)
