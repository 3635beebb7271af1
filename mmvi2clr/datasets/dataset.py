"""The pretraining data set: videos in, uint8 clips with their index out. It yields no labels."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import NotNegative, PassedTo, Positive
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.cropping import CropPacker
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.progress import track
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel


@DATASETS.register_module()
class VideoClips(Dataset):
    """Clips of videos, without their labels, for pretraining.

    `dataset[index, seed]` is a random view, as `SeededSampler` asks for, and `dataset[index]` is
    the fixed view. A sample holds `inputs` (num_clips x clip_len x size x size x 3, uint8 RGB),
    `index`, `readable` and `error`. All ranks must build it together, as they share the measuring
    of recordings.

    Args:
        ann_file: A folder, a list file or a video, or a list of those.
        clip: A `ClipSpec`, or a dict of its options.
        data_prefix: `dict(video=FOLDER)`, where the list's relative paths start.
        cache_gb: Hold all videos decoded in memory, if they fit in this many gigabytes.
        timeout: The seconds that a decoder may go without progress.
        **video_options: The other fields of `Videos`, such as `window` and `groups`.
    """

    needs_seeds = True

    @checked
    def __init__(
        self,
        ann_file: str | Path | list | None,
        clip: ClipSpec,
        data_prefix: dict | None = None,
        cache_gb: NotNegative = 0.0,
        timeout: Positive = DEFAULT_TIMEOUT,
        **video_options: Annotated[Any, PassedTo(Videos)],
    ) -> None:
        videos = Videos.from_options(ann_file, data_prefix, **video_options)
        self.videos = videos.read(distributed=True)
        self.sources = self.videos.sources
        self.clips = ClipSource(clip, timeout, cache_gb)
        self.clips.reader.preload(map(self.videos.address, range(len(self))))
        self.metainfo: dict[str, Any] = {}

    @property
    def addresses(self) -> list[str]:
        return self.videos.addresses()

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = key if isinstance(key, tuple) else (key, None)
        return self.clips.sample(self.videos.address(index), index, seed)


class ClipSource:
    """Makes a data set's samples. An unreadable video gives blank clips, so ranks stay in step.

    A frozen image stream sets `image_features`, a row for each index, and its own `errors`. For a
    preprocessor that resizes, a run sets `sends_planes`: random views then hold the fields of
    `PackedCrops` in place of `inputs`.
    """

    @checked
    def __init__(
        self, clip: ClipSpec, timeout: float = DEFAULT_TIMEOUT, cache_gb: float = 0
    ) -> None:
        self.spec = clip
        self.reader = ClipReader(clip, timeout, cache_gb)
        self.image_features: torch.Tensor | None = None
        self.errors: dict[int, str] = {}
        self.sends_planes = False
        self._fixed: dict[str, np.ndarray] = {}

    def hold_fixed(self, addresses: Sequence[str], cache_gb: float) -> None:
        """Keeps the fixed views in memory if they fit. They are exactly what `embed` reads."""
        if len(addresses) * math.prod(self.spec.shape) > cache_gb * 1e9:
            return
        results = in_parallel(lambda address: self.reader.read(address, None), addresses)
        results = track(results, 'Decoding into memory', len(addresses))
        for address, clips in zip(addresses, results, strict=True):
            if not isinstance(clips, UnreadableVideo):
                self._fixed[address] = clips

    def readable_image_features(self) -> torch.Tensor:
        assert self.image_features is not None
        readable = torch.ones(len(self.image_features), dtype=torch.bool)
        readable[list(self.errors)] = False
        # With none, the run is about to stop and say so.
        return self.image_features[readable] if readable.any() else self.image_features

    def sample(self, path: str, index: int, seed: int | None = None) -> dict[str, Any]:
        error = self.errors.get(index, '')
        try:
            arrays = self._read(None if error else path, seed)
        except UnreadableVideo as unreadable:
            arrays, error = self._read(None, seed), unreadable.reason
        sample: dict[str, Any] = {name: torch.from_numpy(each) for name, each in arrays.items()}
        if self.image_features is not None:
            sample['image_features'] = self.image_features[index]
        return {'index': index, **sample, 'readable': not error, 'error': error}

    def _read(self, path: str | None, seed: int | None) -> dict[str, np.ndarray]:
        """The video's clips, or blank ones for None."""
        if seed is not None and self.sends_planes and self.reader.can_pack:
            packed = self.reader.read_packed(path, seed) if path else CropPacker(self.spec).packed
            return packed._asdict()
        if path is None:
            return {'inputs': np.zeros(self.spec.shape, np.uint8)}
        if seed is None and path in self._fixed:
            return {'inputs': self._fixed[path].copy()}
        return {'inputs': self.reader.read(path, seed)}
