"""One row of features per video."""

import logging
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import dist

from mmvi2clr.apis.pretrained import Pretrained, load_pretrained
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.embedding import embed_batches, fixed_loader
from mmvi2clr.engine.stills import attach_image_features
from mmvi2clr.errors import InputError
from mmvi2clr.files import atomic_write
from mmvi2clr.gather import gather_rows

FORMAT_VERSION = 1
_ARRAYS = {'video': 'video_features', 'image': 'image_features', 'joint': 'joint_features'}
_CLIPS_AT_ONCE = 32
EQUAL_SHARE = 0.5


@dataclass(frozen=True)
class Embeddings:
    """Row i of `video` and `image` (backbone features) and `joint` (unit length) is `paths[i]`.

    Unreadable videos have no row: `skipped` maps their paths to the reasons. `video_share` is
    how much the video encoder counts when videos are compared.
    """

    paths: np.ndarray
    video: np.ndarray
    image: np.ndarray
    joint: np.ndarray
    skipped: dict[str, str] = field(default_factory=dict)
    video_share: float = EQUAL_SHARE

    def save(self, path: str | Path) -> None:
        arrays = {name: getattr(self, name) for name in ('paths', *_ARRAYS, 'video_share')}
        skipped = np.array(list(self.skipped.items()), str).reshape(-1, 2)
        with atomic_write(path) as file:
            np.savez(file, format_version=FORMAT_VERSION, skipped=skipped, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> 'Embeddings':
        try:
            with np.load(path) as file:
                version = int(file['format_version'])
                if version <= FORMAT_VERSION:
                    arrays = {name: file[name] for name in ('paths', *_ARRAYS)}
                    share = float(file.get('video_share', EQUAL_SHARE))
                    return cls(**arrays, skipped=dict(file['skipped'].tolist()), video_share=share)
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f'{path}: not a whole file from `mmvi2clr embed`.') from error
        raise InputError(f'{path}: has format version {version}. Upgrade mmvi2clr to read it.')


def embed(
    checkpoint: str | Path | Pretrained,
    source: str | Path,
    *,
    video_root: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Embeddings:
    """Embeds a folder, a list or one video, averaging `num_clips` evenly spaced central clips.

    In a process group the ranks share the work, and each gets the whole result.
    """
    if not isinstance(checkpoint, Pretrained):
        checkpoint = load_pretrained(checkpoint, config)
    dataset = fixed_clips(checkpoint, source, video_root, num_clips)
    return embed_dataset(checkpoint.model, dataset, num_workers)[0]


def fixed_clips(
    pretrained: Pretrained, source: str | Path, root: str | Path | None, num_clips: int
) -> VideoClips:
    return VideoClips(str(source), {**pretrained.clip, 'num_clips': num_clips}, {'video': root})


def embed_dataset(
    model: Any, dataset: VideoClips, num_workers: int | None = None
) -> tuple[Embeddings, np.ndarray]:
    """The embeddings, and each row's index in `dataset`."""
    batch_size = max(1, _CLIPS_AT_ONCE // dataset.clips.spec.num_clips)
    if num_workers is None:
        num_workers = min(8, (os.cpu_count() or 1) - 1, len(dataset) // batch_size)
    attach_image_features(model, dataset.clips, dataset.paths, num_workers)
    # A rank may get no video at all, and must still take part in the gather.
    widths = [model.widths[stream] for stream in _ARRAYS]
    parts = [[torch.zeros(0, dtype=torch.long), *(torch.zeros(0, width) for width in widths)]]
    errors = {}
    for batch, outputs in embed_batches(model, fixed_loader(dataset, batch_size, num_workers)):
        columns = [batch['index'], *(outputs[name].cpu() for name in _ARRAYS.values())]
        parts.append([column[batch['readable']] for column in columns])
        for index, error in zip(batch['index'].tolist(), batch['error'], strict=True):
            if error:
                errors[dataset.videos.path(index)] = error
    rows, video, image, joint = gather_rows(*map(torch.cat, zip(*parts, strict=True)))
    skipped = {path: why for each in dist.all_gather_object(errors) for path, why in each.items()}
    if not len(rows):
        path, reason = next(iter(skipped.items()))
        raise InputError(f'{dataset.source}: no video can be read. {path}: {reason}')
    for path, reason in skipped.items() if dist.is_main_process() else ():
        logging.getLogger('mmvi2clr').warning(f'Skipping {path}: {reason}')
    paths = np.array([dataset.videos.path(index) for index in rows.tolist()])
    share = EQUAL_SHARE if model.video_share is None else model.video_share
    embeddings = Embeddings(paths, video.numpy(), image.numpy(), joint.numpy(), skipped, share)
    return embeddings, rows.numpy()
