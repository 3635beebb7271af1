"""Labelled videos for MMAction2's recognisers, through the lists and decoders of pretraining."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from logging import WARNING
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.dist import get_rank
from mmengine.logging import print_log
from mmengine.registry import DATASETS, TRANSFORMS
from torch.utils.data import get_worker_info

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, NotNegative, PassedTo, Positive
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.datasets.in_memory import named_videos
from mmvi2clr.footage.scored import labels_of, rows_of_classes
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError

_TRAINING_TRIES = 20


@TRANSFORMS.register_module()
class ReadClips:
    """Makes `imgs`, in place of MMAction2's decoding, sampling, resizing and cropping.

    It reads the file `filename`, or else the uint8 RGB frames in `array`.

    Args:
        random: Whether clips and crops are drawn at random, or are evenly spaced and central.
        cache_gb: How much memory may hold decoded videos.
        timeout: The seconds after which a video counts as unreadable.
        **clip: The fields of `ClipSpec`, such as `clip_len`, `size` and `num_clips`.
    """

    @checked
    def __init__(
        self,
        random: bool = False,
        cache_gb: NotNegative = 0.0,
        timeout: Positive = 60.0,
        **clip: Annotated[Any, PassedTo(ClipSpec)],
    ) -> None:
        self.random = random
        self.spec = ClipSpec(**clip)
        self.reader = ClipReader(self.spec, timeout, cache_gb)

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        spec = self.spec
        frame_shape = (spec.size, spec.size, 3)
        video = results.get('filename')
        if results.get('blank'):
            clips = np.zeros(spec.shape, np.uint8)
        elif 'array' in results:
            (video,) = named_videos(results['array']).values()
            clips = clips_of(video, spec)
        else:
            seed = int(np.random.randint(2**62, dtype=np.int64)) if self.random else None
            clips = self.reader.read(results['filename'], seed)
        frames = list(clips.reshape(-1, *frame_shape))
        if 'array' in results:  # MMAction2's long_video_demo.py puts an `ArrayDecode` next.
            results = results | {'array': frames, 'frame_inds': np.arange(len(frames))}
        return (
            results
            | {
                'imgs': frames,
                'video_id': video,  # `PackActionInputs` keeps it, for an image encoder to read
                'img_shape': frame_shape[:2],
                'num_clips': spec.num_clips,
                'clip_len': spec.clip_len,
            }
        )


@TRANSFORMS.register_module()
class SampleFramesInDemo:
    """Does nothing. MMAction2's `long_video_demo.py` takes its window from a step of such a name.

    Args:
        clip_len: The frames in the window.
        num_clips: What the demo multiplies them by.
    """

    @checked
    def __init__(self, clip_len: Count, num_clips: Count) -> None:
        pass

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        return results


@DATASETS.register_module()
class LabelledVideos(BaseDataset):
    """Videos with a class each, for MMAction2's recognisers.

    An unreadable video is logged. In training another takes its place. In `test_mode` it is
    marked, so that it counts as a miss and the total stays the same.

    Args:
        ann_file: A labelled list, or a folder with a subfolder for each class.
        pipeline: MMAction2's transforms, starting with `ReadClips`.
        data_prefix: Its `video` is where the list's paths start.
        classes: The class names in the order of their numbers, or None if they are numbers.
        num_classes: The size of the classifier's head, which every label must fit.
        test_mode: Whether the videos are scored.
        keep_seen: Whether training videos, and others of their sources, are scored too.
        skip_unknown: Whether videos of other classes are left out, and not refused.
        rows_to_score: Finds the rows that were not trained on. `DownstreamRunner` gives it.
        **video_options: The other fields of `Videos`, such as `window`.
    """

    @checked
    def __init__(
        self,
        ann_file: str | Path | Sequence | None,
        pipeline: Sequence[dict | Callable],
        data_prefix: dict | None = None,
        classes: Sequence[str] | None = None,
        num_classes: Count | None = None,
        test_mode: bool = False,
        keep_seen: bool = False,
        skip_unknown: bool = False,
        rows_to_score: Callable[[VideoList], list[int]] | None = None,
        **video_options: Annotated[Any, PassedTo(Videos)],
    ) -> None:
        metainfo = {'classes': list(classes)} if classes else {}
        super().__init__(metainfo=metainfo, pipeline=pipeline, test_mode=test_mode, lazy_init=True)
        videos = Videos.from_options(ann_file, data_prefix, **video_options)
        self.videos = videos.read(classes, distributed=True)
        rows: Sequence[int] = range(len(self.videos))
        if rows_to_score and not keep_seen:
            rows = rows_to_score(self.videos)
        if skip_unknown and classes:
            rows = rows_of_classes(self.videos, classes, rows)
            number_of = {name: number for number, name in enumerate(classes)}
            labels = np.array([number_of.get(name, -1) for name in self.videos.label_names()])
        else:
            labels = _checked_labels(self.videos, classes, num_classes)
        self.rows = np.array(rows)
        self.labels = labels[self.rows]
        # The run's seed and the epoch, where workers that persist see them change.
        self.seed_and_epoch = torch.zeros(2, dtype=torch.long).share_memory_()
        self.may_repeat = False
        self._visits: Counter[int] = Counter()
        for step in self.pipeline.transforms:
            if isinstance(step, ReadClips):
                step.reader.preload(self.addresses)

    def full_init(self) -> None:
        """The list is read already, and is more compact than `BaseDataset` would make it."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def addresses(self) -> list[str]:
        return [self.videos.address(row) for row in self.rows.tolist()]

    def get_data_info(self, index: int) -> dict[str, Any]:
        return {'filename': self.videos.address(self.rows[index]), 'label': int(self.labels[index])}

    def get_cat_ids(self, index: int) -> list[int]:
        return [int(self.labels[index])]

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not self.test_mode and self.seed_and_epoch[1]:
            # MMAction2's transforms draw from the global generators.
            np.random.seed([*self.seed_and_epoch.tolist(), index, *self._visit(index)])
            random.seed(np.random.bytes(8))
        for _ in range(_TRAINING_TRIES):
            entry = self.get_data_info(index)
            sample = packed(self.pipeline, **entry)
            if error := sample['data_samples'].error:
                outcome = 'Counted as a miss' if self.test_mode else 'Skipping'
                print_log(f'{outcome}: {entry["filename"]}: {error}', 'current', WARNING)
            if self.test_mode or not error:
                return sample
            index = np.random.randint(len(self))
        raise InputError(
            f'{self.videos.root}: {_TRAINING_TRIES} videos in a row are unreadable. '
            '`mmvi2clr scan` says why.'
        )

    def _visit(self, index: int) -> list[int]:
        """What tells apart the repeats that a wrapper makes of one video in one epoch."""
        if not self.may_repeat:
            return []
        self._visits[index] += 1
        return [get_rank(), getattr(get_worker_info(), 'id', 0), self._visits[index]]


def packed(pipeline: Callable, filename: str, label: int = 0) -> dict[str, Any]:
    """Its data sample names the `video`, and has an `error` if the clips are blank for one."""
    entry = {'filename': filename, 'label': label, 'modality': 'RGB', 'start_index': 0}
    try:
        sample = pipeline(dict(entry))
        error = ''
    except UnreadableVideo as unreadable:
        sample = pipeline({**entry, 'blank': True})
        error = unreadable.reason
    sample['data_samples'].set_metainfo({'video': filename, 'error': error})
    return sample


def _checked_labels(
    videos: VideoList, classes: Sequence[str] | None, num_classes: int | None
) -> np.ndarray:
    labels = labels_of(videos)
    if (videos.classes is None) != (classes is None):
        kinds = ('numbers', 'names') if classes else ('names', 'numbers')
        raise InputError(
            f"{videos.origin}: its classes are {kinds[0]}, and the classifier's are {kinds[1]}. "
            'Label all videos the same way.'
        )
    if num_classes is not None and labels.max() >= num_classes:
        raise InputError(
            f'{videos.origin}: {videos.name(int(labels.argmax()))} has the label '
            f"{labels.max()}, and the classifier's run from 0 to {num_classes - 1}."
        )
    return labels
