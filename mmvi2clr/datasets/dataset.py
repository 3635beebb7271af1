"""The pretraining data set: videos in, uint8 clips with their index out. It yields no labels."""

from collections.abc import Iterable
from typing import Any

import torch
from mmengine.registry import DATASETS
from torch.utils.data import Dataset

from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.lists import read_videos


@DATASETS.register_module()
class VideoClips(Dataset):
    """Clips from the list or folder `ann_file`, whose paths start at `data_prefix['video']`.

    `dataset[index, seed]` is a random view, as `SeededSampler` asks for; `dataset[index]` is the
    fixed, central one. `clip` holds the fields of `ClipSpec`.
    """

    def __init__(
        self,
        ann_file: str,
        clip: dict,
        data_prefix: dict | None = None,
        cache_gb: float = 0.0,
        timeout: float = 60.0,
    ) -> None:
        self.source = str(ann_file)
        self.videos = read_videos(ann_file, (data_prefix or {}).get('video') or None)
        self.clips = ClipSource(clip, timeout, cache_gb, map(self.videos.path, range(len(self))))
        self.metainfo: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = key if isinstance(key, tuple) else (key, None)
        return self.clips.sample(self.videos.path(index), index, seed)


class ClipSource:
    """An unreadable video gives blank clips and its `error`, so that ranks stay in step."""

    def __init__(self, clip: dict, timeout: float, cache_gb: float, paths: Iterable[str]) -> None:
        self.spec = ClipSpec(**clip)
        self.reader = ClipReader(self.spec, timeout, cache_gb)
        if cache_gb:
            self.reader.preload(list(paths))

    def sample(self, path: str, index: int, seed: int | None = None) -> dict[str, Any]:
        try:
            inputs, error = torch.from_numpy(self.reader.read(path, seed)), ''
        except UnreadableVideo as unreadable:
            shape = (self.spec.num_clips, self.spec.clip_len, self.spec.size, self.spec.size, 3)
            inputs, error = torch.zeros(shape, dtype=torch.uint8), unreadable.reason
        return {'inputs': inputs, 'index': index, 'readable': not error, 'error': error}
