"""How a classifier does on labelled videos, by the answers that `predict` and `timeline` give."""

import logging
import os
from collections import defaultdict
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.events import score_events, windows_for
from mmvi2clr.collection.predictions import Predictions
from mmvi2clr.evaluation.by_class import report_by_class
from mmvi2clr.evaluation.scores import Score
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.footage.scored import rows_of_classes
from mmvi2clr.footage.seen import KEEP_IN_TEST, SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.collection.finetuned import FineTuned

logger = logging.getLogger('mmvi2clr')


def score_classifier(
    classifier: 'Classifier | FineTuned',
    videos: Videos,
    stored: Embeddings | None,
    folder: Path,
    keep_seen: bool,
) -> dict[str, float]:
    """With `stored` rows, no video is embedded. The report by class goes into `folder`."""
    if isinstance(classifier, Classifier) and classifier.sequence:
        classifier = classifier.on_rows(stored) if stored else classifier
        listed = windows_for(classifier, videos).replace(window=None, hop=None).read()
        return _event_scores(classifier, listed, _rows_to_score(classifier, listed, keep_seen))
    if classifier.window and not (videos.window or stored):
        videos = videos.replace(window=classifier.window, hop=classifier.hop)
    listed = videos.read()
    rows = _rows_to_score(classifier, listed, keep_seen)
    answers = _answers_for(listed, rows, classifier.predict(stored or videos))

    number_of = {name: number for number, name in enumerate(classifier.classes)}
    names = listed.label_names()
    truth = np.array([number_of[names[row]] for row in rows])
    found = np.array([number_of.get(answer, len(number_of)) for answer in answers])
    hits = found == truth
    top1 = Score.of(hits, recordings_of(listed, rows).numbers)
    logger.info(
        f'{report_by_class(truth, found, classifier.classes, folder)}\n'
        f'{top1:.1f}% of {len(rows)} videos are right (95% interval: {top1.low:.0f} to '
        f'{top1.high:.0f}). The commonest class has {np.bincount(truth).max() / len(rows):.1%}.'
    )
    by_class = [hits[truth == number].mean() for number in np.unique(truth)]
    return {'acc/top1': float(hits.mean()), 'acc/mean1': float(np.mean(by_class))}


def _rows_to_score(
    classifier: 'Classifier | FineTuned', listed: VideoList, keep_seen: bool
) -> list[int]:
    seen = SeenVideos.from_plain_data(None if keep_seen else classifier.trained_on)
    return rows_of_classes(listed, classifier.classes, seen.rows_to_score(listed, KEEP_IN_TEST))


def _answers_for(listed: VideoList, rows: list[int], predictions: Predictions) -> list[str]:
    """Each row's label, or the commonest among the windows inside it, or else ''."""
    by_file: dict[str, dict[tuple[float, float], int]] = defaultdict(dict)
    for number, (path, start, end) in enumerate(predictions.segments):
        by_file[os.path.realpath(path)][start, end] = number
    parts = []
    for path, start, end in (Segment.at(listed.address(row)) for row in rows):
        found = by_file[os.path.realpath(path)]
        inside = (found[times] for times in found if start <= times[0] and times[1] <= end)
        parts.append([found[start, end]] if (start, end) in found else list(inside))

    if missed := [row for row, numbers in zip(rows, parts, strict=True) if not numbers]:
        message = f'{len(missed)} videos have no features, such as {listed.address(missed[0])}.'
        if len(missed) == len(rows):
            raise InputError(f'{message} Give the .npz of these videos.')
        logger.warning(f'{message} They count as wrong.')
    unlike = set(predictions.unlike)
    if count := sum(bool(numbers) and unlike.issuperset(numbers) for numbers in parts):
        logger.info(f'{count} videos are unlike the labelled ones. Their best guess is scored.')
    return [mode([predictions.rows[at].label for at in numbers] or ['']) for numbers in parts]


def _event_scores(classifier: Classifier, listed: VideoList, rows: list[int]) -> dict[str, float]:
    quality = score_events(classifier, listed, rows)
    logger.info(str(quality))
    scores = {'acc/time': quality.accuracy}
    for name, counts in quality.classes.items():
        scores |= {f'{name}/{kind}': count for kind, count in counts._asdict().items()}
        scores[f'{name}/false_an_hour'] = counts.false / quality.hours
    return scores
