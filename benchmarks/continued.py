"""Continued pretraining beside its own starting point, with and without clusters.

    python benchmarks/continued.py TRAIN.txt VAL.txt [--seeds 0 1 2] [--epochs 8]

An ImageNet ResNet-18 goes on as TSM, by vi2clr_continued at a size for a CPU.
It scores the video encoder alone, on two fixed clips of each video. To spare a CPU, every run
shares one decoding of the videos, and the backbone runs in bf16 where that is faster.
"""

import argparse
import tempfile
import time
import uuid
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.evaluation import score
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.completion import complete_pretraining
from mmvi2clr.utils.precision import fast_dtype

SMALL = {
    'recognizer': 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb',
    'model.backbone': {'depth': 18, 'num_segments': 4},
    'model.video_weights': 'hf-hub:timm/resnet18.a1_in1k',
    'model.head.hidden_channels': 128,
    'train_dataloader.num_workers': 0,
    'train_dataloader.dataset.cache_gb': 4,
    'train_dataloader.dataset.clip': {'clip_len': 4, 'frame_interval': 8, 'size': 64},
    'optim_wrapper.paramwise_cfg.backbone_lr_mult': (0.03, 0.3),  # for a run of few steps
    'default_hooks.checkpoint': None,
    'log_level': 'ERROR',
}
VARIANTS = {'with clusters': {}, 'without clusters': {'default_hooks.clustering.warmup': 1.0}}


class Scorer(Hook):
    """Scores the backbone before the first step, and after the last."""

    def __init__(self, train: str, val: str, clip: dict[str, Any]) -> None:
        lists = [Videos.of(each).read() for each in (train, val)]
        reader = ClipReader(ClipSpec(**{**clip, 'num_clips': 2}))
        addresses = [address for each in lists for address in each.addresses()]
        self.clips = torch.from_numpy(np.stack([reader.read(each, None) for each in addresses]))
        self.labels = np.concatenate([each.labels for each in lists])
        self.is_query = np.arange(len(addresses)) >= len(lists[0])
        self.start: tuple[float, float] | None = None

    def before_train(self, runner: Any) -> None:
        backbone = runner.model.backbone
        if fast_dtype(next(backbone.parameters()).device) == torch.bfloat16:
            in_bf16 = torch.autocast(runner.model.data_preprocessor.device.type, torch.bfloat16)
            forward = in_bf16(backbone.forward)
            backbone.forward = lambda clips: forward(clips).float()
        self.start = self.start or self.scores(runner.model)

    @torch.no_grad()
    def scores(self, model: Any) -> tuple[float, float]:
        model.eval()
        norm = model.data_preprocessor
        rows = []
        for batch in self.clips.split(16):
            pixels = batch.to(norm.device).flatten(0, 1).permute(0, 4, 1, 2, 3)
            features = pool(model.backbone((pixels - norm.mean) / norm.std))
            rows.append(features.unflatten(0, batch.shape[:2]).mean(1).cpu())
        model.train()
        sources = np.arange(len(self.labels))  # the two lists share none
        found = score(torch.cat(rows), self.labels, sources, self.is_query, ks=[1])
        return float(found['R@1']), float(found['linear'])


def configured(train: str, options: dict[str, Any]) -> Any:
    cfg = load_config('vi2clr_continued')
    cfg.merge_from_dict(SMALL | options)
    complete_pretraining(cfg)
    use_videos(cfg, train)
    return cfg


def trained(cfg: Any, scorer: Scorer) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        cfg.update(work_dir=folder, experiment_name=uuid.uuid4().hex)
        return run_training(cfg, [scorer])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('train')
    parser.add_argument('val')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--epochs', type=int, default=8)
    args = parser.parse_args()
    scorer = Scorer(args.train, args.val, configured(args.train, {}).train_dataloader.dataset.clip)
    for seed in args.seeds:
        for name, options in VARIANTS.items():
            began = time.process_time()
            run = {'randomness.seed': seed, 'train_cfg.max_epochs': args.epochs}
            # While a runner lives, the next shares its decoded videos.
            runner = trained(configured(args.train, options | run), scorer)
            seconds = time.process_time() - began
            end = scorer.scores(runner.model)
            print(
                f'seed {seed}, {name}: R@1 / linear from {scorer.start[0]:.1f} / '
                f'{scorer.start[1]:.1f} to {end[0]:.1f} / {end[1]:.1f}, in {seconds:.0f} CPU s',
                flush=True,
            )


if __name__ == '__main__':
    main()
