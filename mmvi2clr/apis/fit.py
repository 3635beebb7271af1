"""The twin of `mmvi2clr fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mmvi2clr.apis.inputs import open_features
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.few_labels import labelled_addresses, labelled_at
from mmvi2clr.collection.fit import Fit, fit_embeddings, label_the_rest
from mmvi2clr.collection.fit_events import (
    EventFit,
    fit_events,
    has_stretches,
)
from mmvi2clr.collection.predictions import page_beside
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.cuts import Cut
from mmvi2clr.utils.errors import InputError


def fit(
    model: Any,
    labels: VideosLike,
    *,
    output: str | Path | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    event: str | None = None,
    only_events: bool = False,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Fit | EventFit:
    """Fits a classifier on a frozen model's features, and cross-validates it by source.

    Labelled stretches of recordings, in a `Videos` with a `window`, give an `EventFit`, whose
    classifier names events in `timeline`.

    Args:
        model: A work directory, a checkpoint or `hf-hub:NAME`. Stored embeddings give a
            classifier that takes only embeddings.
        labels: A list, a folder of class folders, or a dict from path to label.
        output: A .pth file for the classifier. A page to review its predictions goes beside it.
        recall: Moves the cut, so that this share of the `event`'s videos is found.
        false_alarms: Or so that at most this share of the other videos is taken for it.
        event: The class that those two are about. By default it is the rarest.
        only_events: Takes the unlabelled time between stretches as the class 'nothing'.
        num_clips: As in `embed`.
        num_workers: As in `embed`.
        config: As in `embed`.

    Example:
        >>> fit('run', 'labels.csv', output='classifier.pth').quality.accuracy
        0.85
    """
    cut = Cut(recall, false_alarms, event)
    labels = Videos.of(labels)
    page = page_beside(output)
    outputs = Outputs([output, page], inputs=[model, config, labels])
    source = open_features(model, config, num_clips, num_workers, labels.root)
    listed = labels.replace(window=None, hop=None).read()
    if labels.window and has_stretches(listed):
        if cut:
            raise InputError(
                '--recall and --false-alarms are shares of videos, not of events. Leave them out, '
                "and choose among the events by timeline.csv's confidence."
            )
        events = fit_events(source, listed, labels.window, labels.hop, only_events)
        if output:
            with outputs:
                events.classifier.save(outputs.draft(output))
        return events
    if only_events:
        raise InputError('--only-events needs --window, and a table of stretches with their times.')
    if labels.window:
        listed = labels.read()

    embeddings = source.covering(labelled_addresses(listed), listed.origin)
    fitted = fit_embeddings(source, embeddings, listed, cut)
    classifier = replace(fitted.classifier, window=labels.window, hop=labels.hop)
    if output and page:
        shown = fitted.held_out
        if len(embeddings.paths) > len(shown.rows):
            shown = label_the_rest(fitted, embeddings)
        with outputs:
            classifier.save(outputs.draft(output))
            shown.save_page(outputs.draft(page), labelled_at(labels))
    return replace(fitted, classifier=classifier)
