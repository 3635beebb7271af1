"""Labelling videos with a fine-tuned MMAction2 recogniser, without running code from its file."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.model import BaseModel
from mmengine.registry import DefaultScope
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from mmvi2clr.collection.predictions import Predictions
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.datasets.in_memory import Frames, named_videos
from mmvi2clr.downstream.videos import packed
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.backbones import use_2d_convolutions
from mmvi2clr.models.pretrained import build_network, load_state
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.utils.progress import track
from mmvi2clr.video.segments import Segment

_VIDEOS_AT_ONCE = 2
_VIDEOS_PER_WORKER = 32
_MOST_WORKERS = 8

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class FineTuned:
    """An MMAction2 recogniser in eval mode, and the config of the data set that tests it.

    Classes that were numbers have those as their names.
    """

    model: BaseModel
    classes: list[str]
    tested_on: dict[str, Any]
    trained_on: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any], origin: str | Path) -> 'FineTuned':
        config = checkpoint[KEY]['config']
        with DefaultScope.overwrite_default_scope('mmaction'):
            model = build_network(config, origin)
        load_state(model, checkpoint['state_dict'], origin)
        use_2d_convolutions(model.backbone)
        if config.get('test_dataloader'):
            dataset = inner_datasets(config['test_dataloader']['dataset'])[0]
        else:
            dataset = {'pipeline': config['test_pipeline']}
        pipeline = safe_to_build(dataset['pipeline'], origin, 'TRANSFORMS')
        classes = config.get('classes') or map(str, range(model.cls_head.num_classes))
        trained_on = checkpoint[KEY].get('trained_on', {})
        return cls(model, list(classes), {**dataset, 'pipeline': pipeline}, trained_on)

    @property
    def window(self) -> float | None:
        return self.tested_on.get('window')

    @property
    def hop(self) -> float | None:
        return self.tested_on.get('hop')

    def scores(self, clips: Tensor) -> Tensor:
        """Probabilities of B × classes, from uint8 clips of B × V × T × H × W × 3."""
        model = self.model
        norm = model.data_preprocessor
        pixels = (clips.flatten(0, 1).permute(0, 4, 1, 2, 3).float() - norm.mean) / norm.std
        features = model.backbone(pixels)
        if model.with_neck:
            features = model.neck(features)[0]
        logits = model.cls_head(features).reshape(-1, clips.shape[1], len(self.classes))
        if model.cls_head.average_clips == 'prob':
            return logits.softmax(2).mean(1)
        return logits.mean(1).softmax(1)

    def clip_spec(self) -> ClipSpec:
        """The clips that `scores` takes."""
        first, *rest = self.tested_on['pipeline']
        others = {step['type'] for step in rest} - {'FormatShape', 'PackActionInputs'}
        if first['type'] != 'ReadClips' or others:
            raise InputError(
                f'This classifier takes clips that {min(others, default=first["type"])} makes. '
                'ONNX and frames in memory need a test pipeline of ReadClips alone.'
            )
        names = {each.name for each in fields(ClipSpec)}
        return ClipSpec(**{name: value for name, value in first.items() if name in names})

    @torch.no_grad()
    def predict(
        self, videos: Videos | Frames | Embeddings, num_workers: int | None = None
    ) -> Predictions:
        if isinstance(videos, Embeddings):
            raise InputError('A fine-tuned classifier reads the videos, not their embeddings.')
        skipped: dict[str, str] = {}
        if isinstance(videos, Videos):
            scores, skipped = self._scores_of_files(videos, num_workers)
        else:
            device = next(self.model.parameters()).device
            scores = {}
            for name, frames in named_videos(videos).items():
                clips = torch.from_numpy(clips_of(frames, self.clip_spec())).to(device)
                scores[name] = self.scores(clips[None])[0]
        table = torch.stack(list(scores.values())).cpu().numpy()
        segments = list(map(Segment.at, scores))
        return Predictions.of(segments, self.classes, table, table.argmax(axis=1), skipped)

    def _scores_of_files(
        self, videos: Videos, num_workers: int | None
    ) -> tuple[dict[str, Tensor], dict[str, str]]:
        """Through its own test pipeline, and in the windows that it was tested on."""
        if not videos.window:
            videos = videos.replace(window=self.window, hop=self.hop)
        with DefaultScope.overwrite_default_scope('mmaction'):
            dataset = _Packed(Compose(self.tested_on['pipeline']), videos.read())
        if num_workers is None:
            useful = len(dataset) // _VIDEOS_PER_WORKER
            num_workers = min(_MOST_WORKERS, available_cores() - 1, useful)
        loader = DataLoader(
            dataset, _VIDEOS_AT_ONCE, num_workers=num_workers, collate_fn=pseudo_collate
        )
        scores = {}
        skipped = {}
        for batch in track(loader, 'Labelling', len(loader)):
            for sample in self.model.test_step(batch):
                if sample.error:
                    logger.warning(f'Skipping {sample.video}: {sample.error}')
                    skipped[sample.video] = sample.error
                elif self.model.cls_head.average_clips == 'prob':
                    scores[sample.video] = sample.pred_score
                else:
                    scores[sample.video] = sample.pred_score.softmax(0)
        if not scores:
            address, reason = next(iter(skipped.items()))
            raise InputError(f'{videos}: no video can be read. {address}: {reason}')
        return scores, skipped


class _Packed(Dataset):
    def __init__(self, pipeline: Compose, videos: VideoList) -> None:
        self.pipeline = pipeline
        self.videos = videos

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return packed(self.pipeline, self.videos.address(index))
