"""How good a probe is, going by its held-out scores."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmvi2clr.probe.fitting import HeldOut
from mmvi2clr.probe.hard_folds import ShareTrial
from mmvi2clr.probe.interval import interval
from mmvi2clr.probe.linear import Probe

# Folds share most of their training rows, so their hits vary more than independent ones would
# (Bates, Hastie and Tibshirani, 2023).
_VARIANCE_OF_FOLDS = 2
_FEWEST_SOURCES = 10
_FEWEST_SOURCES_OF_A_CLASS = 3
_FAR_APART = 0.15
_SHOWN = 5


class ClassQuality(NamedTuple):
    """Recall and precision are from 0 to 1. Precision is NaN if the class is never chosen."""

    labels: int
    sources: int
    recall: float
    precision: float


class Confusion(NamedTuple):
    given: str
    predicted: str
    videos: int


class UnlikeScenes(NamedTuple):
    """The accuracy on the hard folds with its interval, and the classes that lose most there."""

    accuracy: float
    low: float
    high: float
    weakest: list[str]


@dataclass(frozen=True)
class Quality:
    """How well each source's labels are predicted from those of the other sources.

    Where no sources are named they are guessed, and `accuracy` holds only for footage like the
    labelled videos. The accuracy on new footage usually lies between it and `unlike_scenes`.

    Args:
        accuracy: The share of labels that are predicted rightly, from 0 to 1.
        low: The lower end of its 95% interval.
        high: The upper end.
        baseline: The accuracy of always answering `commonest`.
        commonest: The class with the most labels.
        classes: Each class's numbers of labels and sources, recall and precision.
        confusions: The mistakes, the commonest first.
        too_few: Why there are too few labels to tell, or '' if there are enough.
        unlike_scenes: The `accuracy`, `low` and `high` when half of each class's scenes are held
            out, and the `weakest` classes there. None if the sources are named.
        fault: Why the folds say nothing, or ''. If they do not, the figures are NaN.
    """

    accuracy: float
    low: float
    high: float
    baseline: float
    commonest: str
    classes: dict[str, ClassQuality]
    confusions: list[Confusion]
    too_few: str = ''
    unlike_scenes: UnlikeScenes | None = None
    fault: str = ''

    @classmethod
    def of(cls, probe: Probe, held_out: HeldOut, trial: ShareTrial | None = None) -> 'Quality':
        """Give the `trial` on the hard folds if the sources are only guessed."""
        names = probe.classes
        labels = held_out.labels
        predicted = probe.choose(held_out.scores)
        table = np.zeros((len(names), len(names)), int)
        np.add.at(table, (labels, predicted), 1)
        classes = {}
        for number, name in enumerate(names):
            right, given, chosen = table[number, number], table[number], table[:, number]
            classes[name] = ClassQuality(
                labels=int(given.sum()),
                sources=len(np.unique(held_out.sources[labels == number])),
                recall=float(right / given.sum()),
                precision=float(right / chosen.sum()) if chosen.any() else float('nan'),
            )
        confusions = [
            Confusion(names[given], names[chosen], int(table[given, chosen]))
            for given, chosen in np.argwhere(table)
            if given != chosen
        ]
        hits = predicted == labels
        low, high = interval(hits, held_out.sources, _VARIANCE_OF_FOLDS)
        known = held_out.has_training_class
        if known.any():  # Unlike its fold, the final probe knows a class of one source.
            high = max(high, interval(hits[known], held_out.sources[known], _VARIANCE_OF_FOLDS)[1])
        counts = table.sum(axis=1)
        return cls(
            accuracy=float(hits.mean()),
            low=low,
            high=high,
            baseline=float(counts.max() / counts.sum()),
            commonest=names[counts.argmax()],
            classes=classes,
            confusions=sorted(confusions, key=lambda each: -each.videos),
            too_few=_too_few(classes, len(np.unique(held_out.sources))),
            unlike_scenes=_on_unlike_scenes(probe, trial, hits, held_out.sources)
            if trial
            else None,
        )

    def withheld(self, fault: str) -> 'Quality':
        unknown = float('nan')
        return replace(
            self, accuracy=unknown, low=unknown, high=unknown, unlike_scenes=None, fault=fault
        )

    def __str__(self) -> str:
        if self.fault:
            return self.fault
        lines = [f'Too few labels to tell how good it is: {self.too_few}.'] if self.too_few else []
        if all(each.sources < 2 for each in self.classes.values()):
            return '\n'.join(lines)
        unlike = self.unlike_scenes
        lines.append(
            f'Accuracy on {"footage like the labelled videos" if unlike else "unseen sources"}: '
            f'{_figure(self)}. Baseline, always {self.commonest}: {self.baseline:.1%}.'
        )
        if unlike:
            lines.append(f'Accuracy on unlike scenes: {_figure(unlike)}.')
            lines.append(
                'No sources are named, so videos were grouped by their looks, and both figures are '
                'rough. Give --groups or a source column if you know their recordings.'
            )
        if unlike and self.accuracy - unlike.accuracy > _FAR_APART:
            lines.append(
                'The classes go with their scenes, so expect the lower figure in a new place. '
                f'Next, label videos of {_some(unlike.weakest)} from other scenes, and different '
                'classes in one scene.'
            )
        if self.low <= self.baseline <= self.high and not self.too_few:
            lines.append('Too few labels to tell whether it beats the baseline.')
        width = max(map(len, ['class', *self.classes]))
        held = 'groups' if unlike else 'sources'
        lines.append(f'  {"class":{width}}  labels  {held:>7}  recall  precision')
        for name, (labels, sources, *shares) in self.classes.items():
            recall, precision = ('-' if np.isnan(each) else f'{each:.0%}' for each in shares)
            lines.append(f'  {name:{width}}  {labels:6}  {sources:7}  {recall:>6}  {precision:>9}')
        if main := self.confusions[:_SHOWN]:
            told = (f'{given} taken for {other} ({count})' for given, other, count in main)
            lines.append(f'Main confusions: {", ".join(told)}.')
        return '\n'.join(lines)


def _on_unlike_scenes(
    probe: Probe, trial: ShareTrial, like_hits: np.ndarray, sources: np.ndarray
) -> UnlikeScenes:
    """Unlike scenes are never easier than like ones, so a higher figure is chance."""
    labels = trial.held_out.labels
    hits = probe.choose(trial.held_out.scores) == labels
    excess = max(trial.luck, hits.mean() - like_hits.mean())
    figures = np.array([hits.mean(), *interval(hits, sources, _VARIANCE_OF_FOLDS)]) - excess
    accuracy, low, high = figures.clip(min=0).tolist()
    recalls = np.bincount(labels, hits) / np.bincount(labels)
    weakest = [number for number in recalls.argsort(kind='stable') if recalls[number] < 1]
    return UnlikeScenes(accuracy, low, high, [probe.classes[number] for number in weakest])


def _too_few(classes: dict[str, ClassQuality], num_sources: int) -> str:
    if num_sources < _FEWEST_SOURCES:
        return f'they come from {num_sources} sources, and it takes {_FEWEST_SOURCES}'
    thin = [name for name, each in classes.items() if each.sources < _FEWEST_SOURCES_OF_A_CLASS]
    if thin:
        return f'these classes have fewer than {_FEWEST_SOURCES_OF_A_CLASS} sources: {_some(thin)}'
    return ''


def _figure(figure: Quality | UnlikeScenes) -> str:
    return f'{figure.accuracy:.1%} (95% interval {figure.low:.1%} to {figure.high:.1%})'


def _some(names: list[str]) -> str:
    return ', '.join(names[:_SHOWN]) + (', …' if len(names) > _SHOWN else '')
