"""The Python API of `mmvi2clr predict`."""

from pathlib import Path
from typing import Any

from mmvi2clr.apis.inputs import open_classifier, open_features, open_videos
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.classifier import no_classifier
from mmvi2clr.collection.fit import fit_videos
from mmvi2clr.collection.predictions import Predictions, page_beside
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import StoredRows
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.thresholds import Target
from mmvi2clr.utils.errors import InputError


def predict(
    model: Any,
    videos: VideosLike | Frames | Embeddings | None = None,
    *,
    output: str | Path | None = None,
    all_scores: bool = False,
    labels: VideosLike | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    event: str | None = None,
    video_share: float | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Predictions:
    """Gives each video a label and a confidence.

    Args:
        model: A classifier from `fit` or from fine-tuning, as a path or loaded. With `labels`,
            whatever `fit` takes. If that is stored embeddings, `videos` may be left out.
        videos: The videos to label, their stored embeddings, or uint8 RGB frames of T × H × W × 3.
        output: A .csv file to write. A page to review the predictions goes beside it.
        all_scores: Adds a column to it for each class's probability.
        labels: Fits a classifier on these first, as `fit` does. They keep their labels.
        recall: With `labels`, as in `fit`.
        false_alarms: Likewise.
        event: Likewise.
        video_share: Likewise.
        num_clips: With `labels`, as in `embed`.
        num_workers: As in `embed`.
        config: As in `embed`.
    """
    target = Target(recall, false_alarms, event)
    wanted = None if videos is None else open_videos(videos)
    labels = None if labels is None else Videos.of(labels)
    page = page_beside(output)
    outputs = Outputs('predict', [output, page], inputs=[model, config, labels, videos])
    if labels is None:
        classifier = open_classifier(model, config)
        if classifier is None:
            raise no_classifier(model if isinstance(model, str | Path) else 'The model')
        if target or video_share is not None:
            raise InputError(
                'A classifier keeps the threshold and the video share that it was fitted with. '
                'Give it to `fit`.'
            )
        if wanted is None:
            raise InputError('Name the videos to label.')
        lists = []
        predictions = classifier.predict(wanted, num_workers)
    else:
        source = open_features(model, config, num_clips, num_workers, labels.root)
        if wanted is None and not isinstance(source, StoredRows):
            raise InputError('Name the videos to label.')
        lists = [labels.read()]
        fitted, rows = fit_videos(source, labels, lists[0], target, video_share)
        if wanted is not None:
            rows = fitted.classifier.embed(wanted, num_workers)
        predictions = fitted.label_the_rest(rows)
    if output and page:
        with outputs:
            predictions.save(outputs.draft(output), all_scores)
            if not is_frames(wanted):
                predictions.save_page(outputs.draft(page), lists)
    return predictions
