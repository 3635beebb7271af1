"""Labelled videos for MMAction2's recognisers, through the lists and decoders of pretraining."""

import logging
import random
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.logging import print_log
from mmengine.registry import DATASETS, TRANSFORMS
from torch.utils.data import Dataset

from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.errors import InputError
from mmvi2clr.settings.kinds import PassedTo

_NO_CLASS = -1
_TRAINING_TRIES = 20


@TRANSFORMS.register_module()
class ReadClips:
    """From `filename` to `imgs`, in place of MMAction2's decoding, sampling, resizing and cropping.

    Takes the fields of `ClipSpec`. Clips and crops are random, or else evenly spaced and central.
    """

    def __init__(
        self,
        random: bool = False,
        cache_gb: float = 0.0,
        timeout: float = 60.0,
        **clip: Annotated[Any, PassedTo(ClipSpec)],
    ) -> None:
        self.random = random
        self.spec = ClipSpec(**clip)
        self.reader = ClipReader(self.spec, timeout, cache_gb)

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        spec = self.spec
        frame_shape = (spec.size, spec.size, 3)
        if results.get('blank'):
            clips = np.zeros((spec.num_clips, spec.clip_len, *frame_shape), np.uint8)
        else:
            seed = int(np.random.randint(2**62, dtype=np.int64)) if self.random else None
            clips = self.reader.read(results['filename'], seed)
        return results | {
            'imgs': list(clips.reshape(-1, *frame_shape)),
            'img_shape': frame_shape[:2],
            'num_clips': spec.num_clips,
            'clip_len': spec.clip_len,
        }


@DATASETS.register_module()
class LabelledVideos(Dataset):
    """The list or folder `ann_file`, whose paths start at `data_prefix['video']`.

    An unreadable video is logged. In training another takes its place. In `test_mode` it gets a
    label that no prediction matches, so that it counts as a miss and the total stays the same.
    """

    def __init__(
        self,
        ann_file: str | None,
        pipeline: Sequence[dict],
        data_prefix: dict | None = None,
        classes: Sequence[str] | None = None,
        num_classes: int | None = None,
        test_mode: bool = False,
    ) -> None:
        self.videos, self.labels = read_labelled(ann_file, data_prefix, classes)
        _check_classes(ann_file, self.videos, classes, num_classes)
        self.test_mode = test_mode
        # The run's seed and the epoch, where workers that persist see them change.
        self.seed_and_epoch = torch.zeros(2, dtype=torch.long).share_memory_()
        self.metainfo = {'classes': list(classes)} if classes else {}
        self.pipeline = Compose(pipeline)
        for step in self.pipeline.transforms:
            if isinstance(step, ReadClips):
                step.reader.preload(map(self.videos.path, range(len(self))))

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not self.test_mode and self.seed_and_epoch[1]:
            # MMAction2's transforms draw from the global generators.
            np.random.seed([*self.seed_and_epoch.tolist(), index])
            random.seed(np.random.bytes(8))
        for _ in range(_TRAINING_TRIES):
            entry = {'filename': self.videos.path(index), 'modality': 'RGB', 'start_index': 0}
            try:
                return self.pipeline({**entry, 'label': int(self.labels[index])})
            except UnreadableVideo as error:
                outcome = 'Counted as a miss' if self.test_mode else 'Skipping'
                print_log(f'{outcome}: {error}', 'current', logging.WARNING)
            if self.test_mode:
                return self.pipeline({**entry, 'label': _NO_CLASS, 'blank': True})
            index = np.random.randint(len(self))
        raise InputError(
            f'{self.videos.root}: {_TRAINING_TRIES} videos in a row are unreadable. '
            '`mmvi2clr scan` says why.'
        )


def read_labelled(
    source: str | None, data_prefix: dict | None, classes: Sequence[str] | None = None
) -> tuple[VideoList, np.ndarray]:
    if not source:
        raise InputError('The config names no videos. Give a folder or a list with --videos.')
    videos = read_videos(source, (data_prefix or {}).get('video') or None, classes)
    if videos.labels is None:
        raise InputError(
            f'{source}: a classifier needs labels. Put a class after each path of a list, or '
            "each class's videos in a subfolder."
        )
    return videos, videos.labels


def _check_classes(
    source: str | None, videos: VideoList, classes: Sequence[str] | None, num_classes: int | None
) -> None:
    assert videos.labels is not None
    if (videos.classes is None) != (classes is None):
        kinds = ('numbers', 'names') if classes else ('names', 'numbers')
        raise InputError(
            f"{source}: its classes are {kinds[0]}, and the classifier's are {kinds[1]}. "
            'Label all videos the same way.'
        )
    if num_classes is not None and videos.labels.max() >= num_classes:
        raise InputError(
            f'{source}: {videos.name(int(videos.labels.argmax()))} has the label '
            f"{videos.labels.max()}, and the classifier's run from 0 to {num_classes - 1}."
        )
