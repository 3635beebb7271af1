"""Labelling videos: by a fine-tuned classifier, or from a few labelled ones and any encoder."""

import logging
import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope
from torch.utils.data import DataLoader

from mmvi2clr.apis.classifier import load_classifier
from mmvi2clr.apis.embed import Model, embed_all, fixed_clips, loaded
from mmvi2clr.apis.few_labels import Lists, Probe, as_sequence, labels_for, rows_by_file
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.downstream.videos import packed
from mmvi2clr.utils.csv_files import segment_columns, write_table
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.utils.progress import track
from mmvi2clr.video.segments import Segment

_VIDEOS_AT_ONCE = 2


class Prediction(NamedTuple):
    video: str
    label: str
    confidence: float
    start: float = 0.0
    end: float = math.inf


class Doubt(NamedTuple):
    """A given label, and the likelier one by the other given labels."""

    video: str
    given: str
    label: str
    confidence: float


@dataclass(frozen=True)
class Predictions:
    """A row for each readable video. `skipped` maps the others to their reasons."""

    rows: list[Prediction]
    skipped: dict[str, str]
    doubts: list[Doubt] = field(default_factory=list)

    def save(self, path: str | Path) -> None:
        segments = [Segment(row.video, row.start, row.end) for row in self.rows]
        columns = segment_columns(segments, not all(each.is_whole for each in segments))
        columns['label'] = [row.label for row in self.rows]
        columns['confidence'] = [round(row.confidence, 4) for row in self.rows]
        write_table(path, columns)


def predict(
    model: Model | Embeddings,
    source: str | Path | None = None,
    *,
    labels: Lists | None = None,
    video_root: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
    **listing: Any,
) -> Predictions:
    """Labels `source` with the fine-tuned checkpoint `model`, which reads clips as its test does.

    With `labels`, `model` is any encoder, or embeddings, and a linear probe is fitted on those
    videos. They keep their labels. Embeddings need no `source`. Other arguments are `embed`'s.
    """
    if isinstance(model, str | Path) and str(model).endswith('.npz'):
        model = Embeddings.load(str(model))
    if source is None and not isinstance(model, Embeddings):
        raise InputError('Name the videos to label.')
    if labels is None:
        if not isinstance(model, str | Path) or source is None:
            raise InputError('Features alone know no classes. Give some with --labels.')
        return _by_classifier(model, source, video_root, num_workers, config, listing)

    given = [read_videos(each, video_root, **listing) for each in as_sequence(labels)]
    wanted = None if source is None else read_videos(source, video_root, **listing)
    if isinstance(model, Embeddings):
        embeddings, skipped = model, model.skipped
    else:
        pretrained, lists = loaded(model, config), [wanted, *given]
        addresses = list(dict.fromkeys(a for each in lists if each for a in each.addresses()))
        spec = fixed_clips(pretrained, num_clips)
        embeddings, _ = embed_all(pretrained, spec, addresses, str(source), num_workers, True)
        skipped = embeddings.skipped
    rows = np.arange(len(embeddings.paths))
    if wanted is not None:
        rows, skipped = _rows_of(wanted, embeddings, exactly=not isinstance(model, Embeddings))
    return replace(_by_probe(embeddings, labels_for(embeddings, given), rows), skipped=skipped)


def _rows_of(
    wanted: VideoList, embeddings: Embeddings, exactly: bool
) -> tuple[np.ndarray, dict[str, str]]:
    """Those of these videos, or of any windows inside them, and why others have none."""
    in_file = rows_by_file(embeddings)
    rows, skipped = [], {}
    for address in wanted.addresses():
        path, start, end = Segment.at(address)
        some = np.array(in_file.get(os.path.realpath(path), []), int)
        starts, ends = embeddings.starts[some], embeddings.ends[some]
        fits = (starts == start) & (ends == end) if exactly else (starts >= start) & (ends <= end)
        rows += some[fits].tolist()
        if not fits.any():
            skipped[address] = embeddings.skipped.get(address, 'it has no features; embed it too')
    if not rows:
        raise InputError(f'{wanted.origin}: no video can be labelled. {_first(skipped)}')
    return np.array(list(dict.fromkeys(rows))), skipped


def _by_probe(embeddings: Embeddings, labels: list[str], rows: np.ndarray) -> Predictions:
    probe, segments, found = Probe(embeddings, labels), embeddings.segments, []
    scores = probe.probabilities(rows)
    guesses = zip(probe.classes[scores.argmax(1)].tolist(), scores.max(1).tolist(), strict=True)
    for row, guess in zip(rows.tolist(), guesses, strict=True):
        label, confidence = (labels[row], 1.0) if labels[row] else guess
        found.append(Prediction(segments[row].path, label, confidence, *segments[row][1:]))
    doubts = [Doubt(segments[at].address, labels[at], new, p) for at, new, p in probe.doubts()]
    return Predictions(found, {}, doubts)


class _Packed:
    def __init__(self, pipeline: Compose, videos: VideoList) -> None:
        self.pipeline, self.videos = pipeline, videos

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return packed(self.pipeline, self.videos.address(index))


@torch.no_grad()
def _by_classifier(
    checkpoint: str | Path,
    source: str | Path,
    root: str | Path | None,
    num_workers: int | None,
    config: str | Path | None,
    listing: dict[str, Any],
) -> Predictions:
    classifier = load_classifier(checkpoint, config)
    if not listing.get('window'):  # It is tested on the windows that it was trained on.
        listing = {name: classifier.tested_on.get(name) for name in ('window', 'hop')} | listing
    videos = read_videos(source, root, **listing)
    with DefaultScope.overwrite_default_scope('mmaction'):
        dataset: Any = _Packed(Compose(classifier.tested_on['pipeline']), videos)
    if num_workers is None:
        num_workers = min(8, available_cores() - 1, len(videos) // 32)
    loader = DataLoader(
        dataset, _VIDEOS_AT_ONCE, num_workers=num_workers, collate_fn=pseudo_collate
    )
    rows, skipped = [], {}
    for batch in track(loader, 'Labelling', len(loader)):
        for sample in classifier.model.test_step(batch):
            if sample.error:
                logging.getLogger('mmvi2clr').warning(f'Skipping {sample.video}: {sample.error}')
                skipped[sample.video] = sample.error
                continue
            is_logit = classifier.model.cls_head.average_clips != 'prob'
            confidence = float(
                (sample.pred_score.softmax(0) if is_logit else sample.pred_score).max()
            )
            path, start, end = Segment.at(sample.video)
            rows.append(
                Prediction(path, classifier.classes[sample.pred_label], confidence, start, end)
            )
    if not rows:
        raise InputError(f'{source}: no video can be read. {_first(skipped)}')
    return Predictions(rows, skipped)


def _first(skipped: dict[str, str]) -> str:
    return ': '.join(next(iter(skipped.items())))
