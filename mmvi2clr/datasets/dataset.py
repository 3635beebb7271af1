"""The pretraining data set: videos in, uint8 clips with their index out. It yields no labels."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.config.kinds import NotNegative, PassedTo
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.lists import ListOptions, read_videos
from mmvi2clr.datasets.sources import sources_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.progress import track
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel


@DATASETS.register_module()
class VideoClips(Dataset):
    """Clips from the list or folder `ann_file`, whose paths start at `data_prefix['video']`.

    `dataset[index, seed]` is a random view, as `SeededSampler` asks for; `dataset[index]` is the
    fixed, central one. `clip` holds the fields of `ClipSpec`. `groups` finds a video's source in
    its file name. Other options, such as `window`, are those of `ListOptions`.
    """

    needs_seeds = True

    def __init__(
        self,
        ann_file: str | None,
        clip: Annotated[dict, PassedTo(ClipSpec)],
        data_prefix: dict | None = None,
        cache_gb: NotNegative = 0.0,
        timeout: float = 60.0,
        groups: str | None = None,
        **listing: Annotated[Any, PassedTo(ListOptions)],
    ) -> None:
        if not ann_file:
            raise InputError('The config names no videos. Give a folder or a list with --videos.')
        self.videos = read_videos(ann_file, (data_prefix or {}).get('video') or None, **listing)
        self.sources = sources_of(self.videos, groups)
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
    """An unreadable video gives blank clips and its `error`, so that ranks stay in step.

    A frozen image stream supplies `image_features`, a row for each index, and its `errors`.
    """

    def __init__(self, clip: dict, timeout: float = DEFAULT_TIMEOUT, cache_gb: float = 0) -> None:
        self.spec = ClipSpec(**clip)
        self.reader = ClipReader(self.spec, timeout, cache_gb)
        self.image_features: torch.Tensor | None = None
        self.errors: dict[int, str] = {}
        self._fixed: dict[str, np.ndarray] = {}

    def hold_fixed(self, addresses: Sequence[str], cache_gb: float) -> None:
        """Keeps the fixed clips if they fit. Unlike held videos, they are what `embed` reads."""
        spec = self.spec
        if len(addresses) * spec.num_clips * spec.clip_len * spec.size**2 * 3 <= cache_gb * 1e9:
            read = in_parallel(lambda address: self.reader.read(address, None), addresses)
            pairs = zip(addresses, track(read, 'Decoding into memory', len(addresses)), strict=True)
            self._fixed = {each: clips for each, clips in pairs if isinstance(clips, np.ndarray)}

    def readable_image_features(self) -> torch.Tensor:
        assert self.image_features is not None
        readable = torch.ones(len(self.image_features), dtype=torch.bool)
        readable[list(self.errors)] = False
        # With none, the run is about to stop and say so.
        return self.image_features[readable] if readable.any() else self.image_features

    def sample(self, path: str, index: int, seed: int | None = None) -> dict[str, Any]:
        spec, reader = self.spec, self.reader
        reads = {'inputs': (reader.read, spec.clip_len, spec.size)}
        sample: dict[str, Any] = {'index': index}
        if self.image_features is not None:
            sample['image_features'] = self.image_features[index]
        elif spec.image_size:
            reads['frames'] = (reader.read_middles, 1, spec.image_size)
        error = self.errors.get(index, '')
        for name, (read, length, side) in reads.items():
            try:
                if name == 'inputs' and seed is None and path in self._fixed:
                    sample[name] = torch.tensor(self._fixed[path])
                elif not error:
                    sample[name] = torch.from_numpy(read(path, seed))
            except UnreadableVideo as unreadable:
                error = unreadable.reason
            if error:
                sample[name] = torch.zeros(spec.num_clips, length, side, side, 3, dtype=torch.uint8)
        return {**sample, 'readable': not error, 'error': error}
