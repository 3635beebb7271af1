"""What the benchmark measures on one network."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmvi2clr.apis.embed import embed_dataset
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.labelled import shared_labels
from mmvi2clr.errors import InputError
from mmvi2clr.evaluation.probes import group_scores, split_scores

ENCODERS = ('video', 'image')
_CLIPS = 4


@dataclass(frozen=True)
class Collection:
    """Labelled videos. Those whose names share their match of `groups` come from one source."""

    videos: str
    val_videos: str | None
    video_root: str | None
    groups: str

    def sides(self, clip: dict[str, int]) -> list[VideoClips]:
        return [
            VideoClips(source, {**clip, 'num_clips': _CLIPS}, {'video': self.video_root})
            for source in (self.videos, self.val_videos)
            if source
        ]

    def check(self) -> str:
        """Raises now what scoring would raise after the first run, and describes the videos."""
        sides = self.sides({'clip_len': 1, 'frame_interval': 1, 'size': 1})
        shared_labels(sides[0], sides[-1])
        paths = [side.videos.path(index) for side in sides for index in range(len(side))]
        count = len(self.group_numbers(paths).unique())
        if count < 2:
            raise InputError(f'--groups {self.groups!r} puts all videos in one group.')
        return f'{len(paths)} videos in {count} groups'

    def group_numbers(self, paths: list[str]) -> torch.Tensor:
        try:
            matches = [re.search(self.groups, Path(path).name) for path in paths]
        except re.error as error:
            raise InputError(f'--groups {self.groups!r}: {error}.') from error
        names = [match[0] if match else path for match, path in zip(matches, paths, strict=True)]
        return torch.from_numpy(np.unique(names, return_inverse=True)[1])


def score(model: Any, clip: dict[str, int], collection: Collection) -> dict[str, dict[str, float]]:
    """Per encoder: cross-group R@1 and linear on all videos, and split R@1 if there is a split."""
    sides = collection.sides(clip)
    embedded, rows = zip(*(embed_dataset(model, side, 0) for side in sides), strict=True)
    labels = [
        torch.from_numpy(of_side[readable])
        for of_side, readable in zip(shared_labels(sides[0], sides[-1]), rows, strict=False)
    ]
    groups = collection.group_numbers([path for side in embedded for path in side.paths])
    scores = {}
    for encoder in ENCODERS:
        features = [torch.from_numpy(getattr(side, encoder)) for side in embedded]
        scores[encoder] = group_scores(torch.cat(features), torch.cat(labels), groups)
        if len(sides) == 2:
            split = split_scores(features[0], labels[0], features[1], labels[1])
            scores[encoder]['split R@1'] = split['R@1']
    return scores
