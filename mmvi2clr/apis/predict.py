"""The twin of `mmvi2clr predict`."""

from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.classifier import load_classifier
from mmvi2clr.collection.few_labels import labelled_addresses, labelled_at, rows_of
from mmvi2clr.collection.fit import fit_embeddings, label_the_rest
from mmvi2clr.collection.predictions import Predictions, page_beside
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embeddings import Embeddings, is_stored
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
    wanted = _as_input(videos)
    labels = None if labels is None else Videos.of(labels)
    if labels is None and is_stored(model):
        raise InputError('Features alone know no classes. Give some with --labels.')
    if labels is None and cut:
        raise InputError('A classifier keeps the cut that it was fitted with. Give it to `fit`.')
    if wanted is None and not is_stored(model):
        raise InputError('Name the videos to label.')
    page = page_beside(output)
    outputs = Outputs([output, page], inputs=[model, config, labels, videos])

    if labels is None:
        classifier = load_classifier(model, config) if isinstance(model, str | Path) else model
        if not hasattr(classifier, 'classes'):
            raise InputError('An encoder knows no classes. Give some with --labels.')
        predictions = classifier.predict(wanted, num_workers)
    elif wanted is None or isinstance(wanted, Videos):
        options = {'num_clips': num_clips, 'num_workers': num_workers}
        predictions = _fit_and_predict(model, wanted, labels, cut, config, options)
    else:
        raise InputError('For frames or other embeddings, `fit` a classifier and give that.')
    if output and page:
        with outputs:
            predictions.save(outputs.draft(output), all_scores)
            if not is_frames(wanted):
                predictions.save_page(outputs.draft(page), labelled_at(labels))
    return predictions


def _as_input(videos: Any) -> Any:
    if videos is None or is_frames(videos) or isinstance(videos, Embeddings):
        return videos
    videos = Videos.of(videos)
    return Embeddings.load(str(videos.paths), videos.root) if is_stored(videos.paths) else videos


def _fit_and_predict(
    model: Any,
    videos: Videos | None,
    labels: Videos,
    cut: Cut,
    config: str | Path | None,
    options: dict[str, Any],
) -> Predictions:
    labelled = labels.read()
    addresses = labelled_addresses(labelled)
    wanted = videos.read() if videos else None
    if is_stored(model):
        embeddings = Embeddings.of(model, labels.root)
    else:
        from mmvi2clr.features.embed import embed_addresses
        from mmvi2clr.models.pretrained import load_pretrained

        assert wanted is not None
        addresses = list(dict.fromkeys([*wanted.addresses(), *addresses]))
        pretrained = load_pretrained(model, config)
        embeddings, _ = embed_addresses(
            pretrained, addresses, wanted.origin, cached=True, **options
        )
    rows = np.arange(len(embeddings.paths))
    skipped = embeddings.skipped
    if wanted is not None:
        rows, skipped = rows_of(wanted, embeddings, exactly=not is_stored(model))
    return label_the_rest(fit_embeddings(embeddings, labelled, cut), embeddings, rows, skipped)
