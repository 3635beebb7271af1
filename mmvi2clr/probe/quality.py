"""How good a probe is, and which labels look wrong, going by its held-out scores."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mmvi2clr.probe.fitting import HeldOut
from mmvi2clr.probe.interval import interval
from mmvi2clr.probe.linear import Probe

# Folds share most of their training rows, so their hits vary more than independent ones would
# (Bates, Hastie and Tibshirani, 2023).
_VARIANCE_OF_FOLDS = 2
_FEWEST_SOURCES = 10
_FEWEST_SOURCES_OF_A_CLASS = 3
_CONFUSIONS_SHOWN = 5
_WRONG_SHARES = (0.01, 0.02, 0.05, 0.1)
_SHARPENINGS = (1, 1.4, 2, 3)
_SURE = 0.75


class ClassQuality(NamedTuple):
    """Recall and precision are from 0 to 1. They are NaN if it is never given, or never chosen."""

    labels: int
    sources: int
    recall: float
    precision: float


class Confusion(NamedTuple):
    given: str
    predicted: str
    videos: int


@dataclass(frozen=True)
class Quality:
    """How well each source's labels are predicted from those of the other sources.

    Args:
        accuracy: The share of labels that are predicted rightly, from 0 to 1.
        low: The lower end of its 95% interval.
        high: The upper end.
        baseline: The accuracy of always answering `commonest`.
        commonest: The class with the most labels.
        classes: Each class's numbers of labels and sources, recall and precision.
        confusions: The mistakes, the commonest first.
        too_few: Why there are too few labels to tell, or '' if there are enough.

    Example:
        >>> quality = fit('run', 'labels.csv').quality
        >>> print(f'{quality.accuracy:.0%}, against {quality.baseline:.0%}')
        78%, against 52%
    """

    accuracy: float
    low: float
    high: float
    baseline: float
    commonest: str
    classes: dict[str, ClassQuality]
    confusions: list[Confusion]
    too_few: str = ''

    @classmethod
    def of(cls, probe: Probe, held_out: HeldOut, from_folds: bool = True) -> 'Quality':
        inflation = _VARIANCE_OF_FOLDS if from_folds else 1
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
                recall=float(right / given.sum()) if given.any() else float('nan'),
                precision=float(right / chosen.sum()) if chosen.any() else float('nan'),
            )
        confusions = [
            Confusion(names[given], names[chosen], int(table[given, chosen]))
            for given, chosen in np.argwhere(table)
            if given != chosen
        ]
        hits = predicted == labels
        low, high = interval(hits, held_out.sources, inflation)
        known = held_out.has_training_class
        if known.any():  # Unlike its fold, the final probe knows a class of one source.
            high = max(high, interval(hits[known], held_out.sources[known], inflation)[1])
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
        )

    def __str__(self) -> str:
        lines = [f'Too few labels to tell how good it is: {self.too_few}.'] if self.too_few else []
        if all(each.sources < 2 for each in self.classes.values()):
            return '\n'.join(lines)
        lines.append(
            f'Accuracy on unseen sources: {self.accuracy:.1%} (95% interval {self.low:.1%} to '
            f'{self.high:.1%}). Baseline, always {self.commonest}: {self.baseline:.1%}.'
        )
        if self.low <= self.baseline <= self.high and not self.too_few:
            lines.append('Too few labels to tell whether it beats the baseline.')
        width = max(map(len, ['class', *self.classes]))
        lines.append(f'  {"class":{width}}  labels  sources  recall  precision')
        for name, (labels, sources, *shares) in self.classes.items():
            recall, precision = ('-' if np.isnan(each) else f'{each:.0%}' for each in shares)
            lines.append(f'  {name:{width}}  {labels:6}  {sources:7}  {recall:>6}  {precision:>9}')
        if main := self.confusions[:_CONFUSIONS_SHOWN]:
            told = (f'{given} taken for {other} ({count})' for given, other, count in main)
            lines.append(f'Main confusions: {", ".join(told)}.')
        return '\n'.join(lines)


def _too_few(classes: dict[str, ClassQuality], num_sources: int) -> str:
    if num_sources < _FEWEST_SOURCES:
        return f'they come from {num_sources} sources, and it takes {_FEWEST_SOURCES}'
    thin = [name for name, each in classes.items() if each.sources < _FEWEST_SOURCES_OF_A_CLASS]
    if thin:
        shown = ', '.join(thin[:5]) + (', …' if len(thin) > 5 else '')
        return f'these classes have fewer than {_FEWEST_SOURCES_OF_A_CLASS} sources: {shown}'
    return ''


def doubted_rows(probe: Probe, held_out: HeldOut) -> np.ndarray:
    """The rows whose label is very likely wrong, the surest first.

    A label must look wrong both if all classes are equally likely and if they are as common as
    their labels. It is spared if its class has too few other sources to say what it looks like.
    """
    labels = held_out.labels
    pairs = np.unique(np.stack([labels, held_out.sources]), axis=1)
    rows = np.flatnonzero(np.bincount(pairs[0])[labels] > _FEWEST_SOURCES_OF_A_CLASS)
    scores = held_out.scores[rows]
    chances = np.minimum(
        _chances_of_being_wrong(scores, labels[rows]),
        _chances_of_being_wrong(scores / (np.bincount(labels) + 1), labels[rows]),
    )
    is_doubted = (probe.choose(scores) != labels[rows]) & (chances > _SURE)
    return rows[is_doubted][np.argsort(-chances[is_doubted], kind='stable')]


def _chances_of_being_wrong(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By Bayes' rule, if some share of the labels was swapped for another class at random.

    That share is unknown, and so is how much those labels have blunted the scores. So each pair of
    guesses counts by how well it explains all the labels: few surprises earn few doubts.
    """
    evidence = []
    chances = []
    for wrong_share, sharpening in product(_WRONG_SHARES, _SHARPENINGS):
        own = softmax(sharpening * np.log(scores + 1e-300), axis=1)[np.arange(len(labels)), labels]
        if_wrong = wrong_share * (1 - own) / (scores.shape[1] - 1)
        either_way = if_wrong + (1 - wrong_share) * own
        evidence.append(np.log(either_way).sum())
        chances.append(if_wrong / either_way)
    return softmax(evidence) @ np.array(chances)
