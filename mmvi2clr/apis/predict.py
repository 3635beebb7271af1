"""The twin of `mmvi2clr predict`."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.collection.embeddings import Embeddings, is_stored
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.collection.predictions import Predictions, by_probe, rows_of
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import check_writable
from mmvi2clr.utils.work_dir import checkpoint_file

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


def predict(
    model: 'Model | Embeddings',
    videos: VideosLike | None = None,
    *,
    output: str | Path | None = None,
    labels: VideosLike | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Predictions:
    """Gives each video a label and a confidence.

    Args:
        model: A fine-tuned checkpoint. With `labels`, any encoder, or stored embeddings.
        videos: The videos to label. Stored embeddings need none.
        output: A .csv file to write.
        labels: Labelled videos, on which a linear probe is fitted. They keep their labels.
        num_clips: How many clips of each video an encoder averages.
        num_workers: How many processes decode. By default that goes by the cores.
        config: A config that imports your own components.

    Example:
        >>> predict('sorted/embeddings.npz', labels='labels.csv').rows[0].label
        'jump'
    """
    videos = None if videos is None else Videos.of(videos)
    labels = None if labels is None else Videos.of(labels)
    if videos is None and not is_stored(model):
        raise InputError('Name the videos to label.')
    if output:
        file = checkpoint_file(model) if isinstance(model, str | Path) else None
        listed = [each.files() for each in (labels, videos) if each]
        check_writable(output, chain([file, config], *listed))

    if labels is not None:
        predictions = _by_probe(model, videos, labels, num_clips, num_workers, config)
    elif videos is None or is_stored(model) or not isinstance(model, str | Path):
        raise InputError('Features alone know no classes. Give some with --labels.')
    else:
        predictions = _by_finetuned(model, videos, num_workers, config)
    if output:
        predictions.save(output)
    return predictions


def _by_probe(
    model: 'Model | Embeddings',
    videos: Videos | None,
    labels: Videos,
    num_clips: int,
    num_workers: int | None,
    config: str | Path | None,
) -> Predictions:
    labelled = labels.read()
    wanted = videos.read() if videos else None
    if isinstance(model, Embeddings) or is_stored(model):
        embeddings = Embeddings.of(model)  # type: ignore[arg-type]
    else:
        import mmvi2clr.plugin  # noqa: F401
        from mmvi2clr.collection.embed import embed_addresses
        from mmvi2clr.models.pretrained import load_pretrained

        assert wanted is not None
        addresses = list(dict.fromkeys([*wanted.addresses(), *labelled.addresses()]))
        embeddings, _ = embed_addresses(
            load_pretrained(model, config),
            addresses,
            wanted.origin,
            num_clips=num_clips,
            num_workers=num_workers,
            cached=True,
        )
    rows = np.arange(len(embeddings.paths))
    skipped = embeddings.skipped
    if wanted is not None:
        rows, skipped = rows_of(wanted, embeddings, exactly=not is_stored(model))
    return replace(by_probe(embeddings, labels_for(embeddings, labelled), rows), skipped=skipped)


def _by_finetuned(
    path: str | Path, videos: Videos, num_workers: int | None, config: str | Path | None
) -> Predictions:
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.collection.finetuned import FineTuned, is_finetuned
    from mmvi2clr.config.files import load_config
    from mmvi2clr.models.weights import read_weights

    if config is not None:
        load_config(config)
    checkpoint = read_weights(path)
    if not is_finetuned(checkpoint):
        raise InputError(
            f'{path}: is no classifier. Give a fine-tuned checkpoint, or some labelled videos '
            'with --labels.'
        )
    return FineTuned.from_checkpoint(checkpoint, path).predict(videos, num_workers)
