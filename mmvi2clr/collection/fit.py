"""From labelled videos to a classifier, with how good it is."""

from dataclasses import dataclass, replace

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.few_labels import probe_for, seen_in
from mmvi2clr.collection.predictions import Doubt, Predictions
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import FeatureSource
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


def fit_embeddings(
    source: FeatureSource, embeddings: Embeddings, labels: VideoList, cut: Cut
) -> Fit:
    """A classifier for the `embeddings` that `source` gives."""
    probe, held_out, rows = probe_for(embeddings, labels, cut)
    segments = [embeddings.segments[row] for row in rows]
    chosen = probe.choose(held_out.scores)
    predictions = Predictions.of(segments, probe.classes, held_out.scores, chosen, {})
    given = [probe.classes[number] for number in held_out.labels]
    doubts = []
    for at in doubted_rows(probe, held_out):
        row = predictions.rows[at]
        doubts.append(Doubt(segments[at].address, given[at], row.label, row.confidence))
    classifier = Classifier(
        probe,
        source,
        embeddings.video.shape[1],
        embeddings.made_by,
        source.num_clips,
        trained_on=seen_in(labels),
    )
    return Fit(
        classifier, Quality.of(probe, held_out), replace(predictions, doubts=doubts, given=given)
    )


def label_the_rest(fitted: Fit, embeddings: Embeddings) -> Predictions:
    """The classifier's labels, except that labelled videos keep their own."""
    every = fitted.classifier.predict(embeddings)
    known = dict(zip(fitted.held_out.segments, fitted.held_out.given, strict=True))
    given = [known.get(segment, '') for segment in embeddings.segments]
    rows = [
        row._replace(label=label, confidence=1.0) if label else row
        for row, label in zip(every.rows, given, strict=True)
    ]
    return replace(every, rows=rows, doubts=fitted.held_out.doubts, given=given)
