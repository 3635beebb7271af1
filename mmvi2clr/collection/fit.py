"""From labelled videos to a classifier, with how good it is."""

from dataclasses import dataclass, replace

import numpy as np

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.few_labels import probe_for
from mmvi2clr.collection.predictions import Doubt, Predictions
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.probe.cuts import Cut
from mmvi2clr.probe.quality import Quality, doubted_rows


@dataclass(frozen=True)
class Fit:
    """What `fit` returns.

    Args:
        classifier: For `predict`, or to `save`.
        quality: How well the labels of each source are predicted from the others'.
        held_out: For each labelled video, what a probe that never saw its source says. Its
            `doubts` are the given labels that look wrong.

    Example:
        >>> fit('run', 'labels.csv').quality.classes['fight'].recall
        0.8
    """

    classifier: Classifier
    quality: Quality
    held_out: Predictions


def fit_embeddings(embeddings: Embeddings, labels: VideoList, cut: Cut) -> Fit:
    """A classifier for such embeddings. The caller adds the encoders, if it has them."""
    probe, held_out, rows = probe_for(embeddings, labels, cut)
    segments = [embeddings.segments[row] for row in rows]
    chosen = probe.choose(held_out.scores)
    predictions = Predictions.of(segments, probe.classes, held_out.scores, chosen, {})
    given = [probe.classes[number] for number in held_out.labels]
    doubts = []
    for at in doubted_rows(probe, held_out):
        row = predictions.rows[at]
        doubts.append(Doubt(segments[at].address, given[at], row.label, row.confidence))
    classifier = Classifier(probe, None, embeddings.video.shape[1], embeddings.made_by)
    return Fit(
        classifier, Quality.of(probe, held_out), replace(predictions, doubts=doubts, given=given)
    )


def label_the_rest(
    fitted: Fit, embeddings: Embeddings, rows: np.ndarray, skipped: dict[str, str]
) -> Predictions:
    """The classifier's labels for those rows, except that labelled videos keep their own."""
    every = fitted.classifier.predict(embeddings)
    given = dict(zip(fitted.held_out.segments, fitted.held_out.given, strict=True))
    found = []
    for row in rows.tolist():
        prediction = every.rows[row]
        if label := given.get(embeddings.segments[row]):
            prediction = prediction._replace(label=label, confidence=1.0)
        found.append(prediction)
    labels = [given.get(embeddings.segments[row], '') for row in rows.tolist()]
    doubts = fitted.held_out.doubts
    return Predictions(found, every.classes, every.scores[rows], skipped, doubts, labels)
