"""The twin of `mmvi2clr predict`."""

from pathlib import Path
from typing import Any

from mmvi2clr.apis.inputs import open_classifier, open_features, open_videos
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.few_labels import labelled_addresses, labelled_at
from mmvi2clr.collection.fit import fit_embeddings, label_the_rest
from mmvi2clr.collection.predictions import Predictions, page_beside
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import FeatureSource, StoredRows
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.cuts import Cut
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
        num_clips: With `labels`, as in `embed`.
        num_workers: As in `embed`.
        config: As in `embed`.

    Example:
        >>> predict('classifier.pth', 'videos/a.mp4').rows[0].label
        'fight'
    """
    cut = Cut(recall, false_alarms, event)
    wanted = None if videos is None else open_videos(videos)
    labels = None if labels is None else Videos.of(labels)
    page = page_beside(output)
    outputs = Outputs([output, page], inputs=[model, config, labels, videos])
    if labels is None:
        predictions = _classify(open_classifier(model, config), model, wanted, cut, num_workers)
    else:
        source = open_features(model, config, num_clips, num_workers, labels.root)
        predictions = _fit_and_classify(source, labels, wanted, cut)
    if output and page:
        with outputs:
            predictions.save(outputs.draft(output), all_scores)
            if not is_frames(wanted):
                predictions.save_page(outputs.draft(page), labelled_at(labels))
    return predictions


def _classify(
    classifier: Any, name: Any, videos: Any, cut: Cut, num_workers: int | None
) -> Predictions:
    if classifier is None:
        name = name if isinstance(name, str | Path) else 'The model'
        raise InputError(
            f'{name}: is no classifier. Make one with `mmvi2clr fit`, or give some labelled videos '
            'with --labels.'
        )
    if cut:
        raise InputError('A classifier keeps the cut that it was fitted with. Give it to `fit`.')
    if videos is None:
        raise InputError('Name the videos to label.')
    return classifier.predict(videos, num_workers)


def _fit_and_classify(source: FeatureSource, labels: Videos, videos: Any, cut: Cut) -> Predictions:
    if videos is None and not isinstance(source, StoredRows):
        raise InputError('Name the videos to label.')
    if not isinstance(videos, Videos | None):
        raise InputError('For frames or other embeddings, `fit` a classifier and give that.')
    labelled = labels.read()
    wanted = videos.read() if videos else None
    at_hand = source.covering(labelled_addresses(labelled), labelled.origin)
    fitted = fit_embeddings(source, at_hand, labelled, cut)
    return label_the_rest(fitted, source.embed(wanted) if wanted else at_hand)
