"""The Python API of `mmvi2clr fit`."""

import os
import shlex
from pathlib import Path
from typing import Any

from mmvi2clr.apis.inputs import open_features
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.fit import Fit, fit_videos
from mmvi2clr.collection.fit_events import EventFit, fit_events, has_stretches
from mmvi2clr.collection.predictions import page_beside
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.thresholds import Target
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
    video_share: float | None = None,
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
        recall: Moves the threshold, so that this share of the `event`'s videos is found.
        false_alarms: Or so that at most this share of the other videos is taken for it.
        event: The class that those two are about. By default it is the rarest.
        only_events: Takes the unlabelled time between stretches as the class 'nothing'.
        video_share: How much the video encoder counts, from 0 to 1. By default the model's own,
            unless another is clearly better on unlike scenes. A stream with no share is left out.
        num_clips: As in `embed`.
        num_workers: As in `embed`.
        config: As in `embed`.
    """
    target = Target(recall, false_alarms, event)
    labels = Videos.of(labels)
    page = page_beside(output)
    outputs = Outputs('fit', [output, page], inputs=[model, config, labels])
    source = open_features(model, config, num_clips, num_workers, labels.root)
    listed = labels.replace(window=None, hop=None).read()
    if labels.window and has_stretches(listed):
        if target:
            raise InputError(
                '--recall and --false-alarms are shares of videos, not of events. Leave them out, '
                "and choose among the events by timeline.csv's confidence."
            )
        events = fit_events(source, listed, labels.window, labels.hop, only_events, video_share)
        if output:
            with outputs:
                events.classifier.save(outputs.draft(output))
        return events
    if only_events:
        raise InputError('--only-events needs --window, and a table of stretches with their times.')
    if labels.window:
        listed = labels.read()

    fitted, at_hand = fit_videos(source, labels, listed, target, video_share)
    if output and page:
        folder = os.path.commonpath(
            [os.path.dirname(os.path.abspath(each)) for each in at_hand.paths]
        )
        words = ['mmvi2clr', 'predict', os.fspath(output), folder, '-o', 'predictions.csv']
        with outputs:
            fitted.classifier.save(outputs.draft(output))
            command = shlex.join(words) if isinstance(source, Encoder) else ''
            fitted.label_the_rest(at_hand).save_page(outputs.draft(page), [listed], command)
    return fitted
