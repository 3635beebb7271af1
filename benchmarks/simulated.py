"""Shared by the benchmarks: a real runner, paused before its first step on made-up videos."""

import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from mmengine.hooks import Hook

from mmvi2clr.config.files import load_config
from mmvi2clr.engine.hooks import clustering as clustering_hook
from mmvi2clr.engine.hooks import setup as setup_hooks
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos

CONFIG = 'vi2clr_r2plus1d_k400'
_CLUSTERS_PER_COARSER_ONE = 5  # As FINCH gives on real features.


class _Paused(Exception):
    pass


class _Pause(Hook):
    priority = 'LOWEST'
    runner: Any = None

    def before_train_epoch(self, runner: Any) -> None:
        if self.runner is None:
            self.runner = runner
            raise _Paused


def random_batch(index: torch.Tensor, shape: tuple[int, ...] = ()) -> dict[str, Any]:
    """What the loader gives for these videos, with clips of `shape`."""
    return {
        'inputs': torch.randint(256, (len(index), *shape), dtype=torch.uint8),
        'index': index,
        'readable': torch.ones(len(index), dtype=torch.bool),
        'error': [''] * len(index),
    }


@torch.no_grad()
def random_outputs(model: Any, rows: int) -> dict[str, torch.Tensor]:
    """Random unit rows in place of each of the model's outputs."""
    batch = random_batch(torch.arange(2), (1, 8, 32, 32, 3))
    with torch.compiler.set_stance('force_eager'):
        outputs = model(**model.data_preprocessor(batch))
    return {
        name: torch.nn.functional.normalize(like.new_empty(rows, like.shape[1]).normal_())
        for name, like in outputs.items()
    }


def _embed_batches(model: Any, loader: Any, *_: Any) -> Any:
    for index in torch.arange(len(loader.dataset)).split(30_000):
        yield random_batch(index), random_outputs(model, len(index))


def paused_runner(config: str, videos: int, clusters: int, folder: str, options: dict) -> Any:
    """The hook has filled the bank with random rows, and taken random clusters for FINCH's."""

    def finch(features: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        levels = [torch.randperm(len(features), device=features.device) % clusters]
        while levels[-1].max() >= 2 * _CLUSTERS_PER_COARSER_ONE:
            levels.append(levels[-1] // _CLUSTERS_PER_COARSER_ONE)
        return torch.stack(levels)

    listed = Path(folder, 'videos.txt')
    listed.write_text(''.join(f'{index}.mp4\n' for index in range(videos)))
    Path(folder, '0.mp4').touch()
    cfg = load_config(config)
    cfg.merge_from_dict(
        {
            'work_dir': folder,
            'experiment_name': uuid.uuid4().hex,
            'log_level': 'ERROR',
            'train_dataloader.num_workers': 0,
            'randomness.seed': 0,
            'default_hooks.checkpoint.interval': 1,
            'default_hooks.clustering': {'source': 'bank', 'level': 0, 'warmup': 0, 'until': 1},
            **options,
        }
    )
    use_videos(cfg, listed)
    pause = _Pause()
    with (
        patch.object(setup_hooks, 'calibrate_batch_norm', lambda *_: None),
        patch.object(clustering_hook, 'embed_batches', _embed_batches),
        patch.object(clustering_hook, 'finch', finch),
        suppress(_Paused),
    ):
        run_training(cfg, [pause])
    pause.runner.model.train()
    return pause.runner
