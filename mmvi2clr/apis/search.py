"""The videos most like a clip or a still image."""

import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import default_collate

from mmvi2clr.apis.embed import Embeddings, embed
from mmvi2clr.apis.likeness import ENCODERS, unit_rows
from mmvi2clr.apis.pretrained import Pretrained, load_pretrained
from mmvi2clr.datasets.dataset import ClipSource
from mmvi2clr.datasets.decoding.process import DEFAULT_TIMEOUT
from mmvi2clr.datasets.decoding.video import IMAGE_EXTENSIONS, UnreadableVideo, extension
from mmvi2clr.engine.stills import attach_image_features
from mmvi2clr.errors import InputError

_REPEATABLE = 0.01  # relative error of embedding one video twice, on any two devices


class Hit(NamedTuple):
    path: str
    similarity: float


def search(
    checkpoint: str | Path | Pretrained,
    source: str | Path | Embeddings,
    query: str | Path,
    *,
    top: int = 10,
    num_clips: int = 4,
    config: str | Path | None = None,
    **options: Any,
) -> list[Hit]:
    """The `top` videos of `source` most like `query`, best first, without the query's own file.

    A still image is compared by the image encoder, a video by both. Other arguments are `embed`'s.
    """
    if top < 1:
        raise InputError(f'top is {top}; give 1 or more.')
    if not isinstance(checkpoint, Pretrained):
        checkpoint = load_pretrained(checkpoint, config)
    wanted = _embed_one(checkpoint, str(query), num_clips)  # first, since it may be unreadable
    if isinstance(source, Embeddings):
        _check_origin(source, checkpoint, num_clips)
    else:
        source = embed(checkpoint, source, num_clips=num_clips, **options)
    still = extension(str(query)) in IMAGE_EXTENSIONS
    similarity = unit_rows(source, source, still) @ unit_rows(wanted, source, still)[0]
    best = similarity.argsort(descending=True, stable=True)[: top + 1].tolist()
    hits = (Hit(str(source.paths[row]), float(similarity[row])) for row in best)
    return [hit for hit in hits if os.path.realpath(hit.path) != os.path.realpath(query)][:top]


@torch.no_grad()
def _embed_one(pretrained: Pretrained, path: str, num_clips: int) -> Embeddings:
    clips = ClipSource({**pretrained.clip, 'num_clips': num_clips}, DEFAULT_TIMEOUT, 0, ())
    attach_image_features(pretrained.model, clips, [path])
    sample = clips.sample(path, 0)
    if sample['error']:
        raise UnreadableVideo(path, sample['error'])
    outputs = pretrained.model(**pretrained.model.data_preprocessor(default_collate([sample])))
    video, image, joint = (outputs[f'{s}_features'].cpu().numpy() for s in (*ENCODERS, 'joint'))
    return Embeddings(np.array([path]), video, image, joint)


def _check_origin(stored: Embeddings, pretrained: Pretrained, num_clips: int) -> None:
    """Another network's features would give confident nonsense, so one video is embedded again."""
    remedy = 'Give the checkpoint and the --clips that made them, or embed the videos again.'
    if any(getattr(stored, e).shape[1] != pretrained.model.widths[e] for e in ENCODERS):
        raise InputError(f'The stored features are those of another network. {remedy}')
    try:
        again = _embed_one(pretrained, str(stored.paths[0]), num_clips).video[0]
    except UnreadableVideo as error:
        logging.getLogger('mmvi2clr').warning(
            f'Cannot check that this checkpoint made the stored features: {error}'
        )
        return
    if np.linalg.norm(again - stored.video[0]) > _REPEATABLE * np.linalg.norm(again):
        raise InputError(f'{stored.paths[0]} now gets other features than those stored. {remedy}')
