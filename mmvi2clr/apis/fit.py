"""The twin of `mmvi2clr fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.embeddings import Embeddings, is_stored
from mmvi2clr.collection.few_labels import labelled_addresses, labelled_at
from mmvi2clr.collection.fit import Fit, fit_embeddings, label_the_rest
from mmvi2clr.collection.predictions import page_beside
from mmvi2clr.datasets.seen import SeenVideos
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.probe.cuts import Cut


def fit(
    model: Any,
    labels: VideosLike,
    *,
    output: str | Path | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    event: str | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Fit:
    """Fits a classifier on a frozen model's features, and cross-validates it by source.

    Args:
        model: A work directory, a checkpoint or `hf-hub:NAME`. Stored embeddings give a
            classifier that takes only embeddings.
        labels: A list, a folder of class folders, or a dict from path to label.
        output: A .pth file for the classifier. A page to review its predictions goes beside it.
        recall: Moves the cut, so that this share of the `event`'s videos is found.
        false_alarms: Or so that at most this share of the other videos is taken for it.
        event: The class that those two are about. By default it is the rarest.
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
    listed = labels.read()
    addresses = labelled_addresses(listed)

    if is_stored(model):
        embeddings = Embeddings.of(model, labels.root)
        encoders = None
    else:
        from mmvi2clr.collection.embed import embed_addresses
        from mmvi2clr.models.pretrained import load_pretrained

        pretrained = load_pretrained(model, config)
        options: Any = {'num_clips': num_clips, 'num_workers': num_workers}
        embeddings, _ = embed_addresses(
            pretrained, addresses, listed.origin, cached=True, **options
        )
        encoders = pretrained.as_checkpoint()
    fitted = fit_embeddings(embeddings, listed, cut)
    labelled_rows = [row for row, name in enumerate(listed.label_names()) if name]
    classifier = replace(
        fitted.classifier,
        encoders=encoders,
        num_clips=num_clips,
        window=labels.window,
        hop=labels.hop,
        trained_on=SeenVideos.of(listed, labelled_rows).as_plain_data(),
    )
    if output and page:
        shown = fitted.held_out
        if len(embeddings.paths) > len(shown.rows):
            shown = label_the_rest(fitted, embeddings, np.arange(len(embeddings.paths)), {})
        with outputs:
            classifier.save(outputs.draft(output))
            shown.save_page(outputs.draft(page), labelled_at(labels))
    return replace(fitted, classifier=classifier)
