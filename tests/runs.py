"""Real runs of the real runner, shrunk to a second or two."""

import multiprocessing
import os
import socket
import uuid
from pathlib import Path

import torch
from mmengine.hooks import Hook
from yapf.yapflib import yapf_api

from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos

# MMEngine lays out the config's text several times a run, which takes longer than these runs.
yapf_api.FormatCode = lambda text, **_: (text, False)

ROOT = Path(__file__).resolve().parents[1]
MICRO = {
    'model.backbone.base_channels': 4,
    # Below 8, torch 2.14 crashes on AVX2 in the gradient of a strided channels-last 1 × 1 Conv2d.
    'model.image_backbone.base_channels': 8,
    'model.image_backbone.stem_channels': 8,
    'model.head.hidden_channels': 16,
    'model.head.out_channels': 8,
    'train_dataloader.batch_size': 4,
    'train_dataloader.dataset.clip.clip_len': 4,
    'train_dataloader.dataset.clip.size': 24,
    'train_dataloader.dataset.cache_gb': 0,
    'train_cfg.max_epochs': 3,
    'default_hooks.checkpoint.interval': 1,
    'default_hooks.clustering.warmup': 0.34,
    'randomness.seed': 1,
}


def complete_configs():
    """The shipped configs, less those whose backbone comes from a recogniser or from weights."""
    shipped = shipped_configs().items()
    return {name: path for name, path in shipped if 'zoo' not in name and 'continued' not in name}


def micro_config(videos, work_dir, options=(), val_videos=None, name='vi2clr_tiny'):
    cfg = load_config(name)
    cfg.merge_from_dict({**MICRO, 'work_dir': str(work_dir), **dict(options)})
    use_videos(cfg, videos, val_videos)
    return cfg


def small_guided(teacher):
    small = {key: value for key, value in MICRO.items() if 'backbone' not in key}
    return small | {
        'model.backbone.channels': (4, 8, 8, 16),
        'model.image_weights': str(teacher),
        'model.stills.size': 28,
    }


def guided_config(videos, work_dir, teacher, options=(), val_videos=None):
    cfg = load_config('vi2clr_tiny_guided')
    cfg.merge_from_dict({**small_guided(teacher), 'work_dir': str(work_dir), **dict(options)})
    use_videos(cfg, videos, val_videos)
    return cfg


def train(cfg, hooks=()):
    # MMEngine shares a logger and a message hub between runs of one name in one second.
    cfg.experiment_name = uuid.uuid4().hex[:8]
    return run_training(cfg, hooks)


def log_of(work_dir):
    return ''.join(path.read_text() for path in sorted(Path(work_dir).glob('*/*.log')))


def load(path):
    return torch.load(path, weights_only=True)


def assert_same_training(first, second):
    first, second = load(first), load(second)
    torch.testing.assert_close(first['state_dict'], second['state_dict'], rtol=0, atol=0)
    for part in ('bank', 'clusters'):
        torch.testing.assert_close(
            first['mmvi2clr'][part], second['mmvi2clr'][part], rtol=0, atol=0
        )


class Stopped(Exception):
    pass


class StopAfter(Hook):
    priority = 'LOWEST'

    def __init__(self, epochs):
        self.epochs = epochs

    def after_train_epoch(self, runner):
        if runner.epoch + 1 == self.epochs:
            raise Stopped


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def _rank_main(rank, world_size, port, function, args, folder):
    os.environ.update(
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        WORLD_SIZE=str(world_size),
        MASTER_ADDR='127.0.0.1',
        MASTER_PORT=str(port),
        CUDA_VISIBLE_DEVICES='',
    )
    with open(folder / f'rank_{rank}.err', 'w') as errors:
        os.dup2(errors.fileno(), 2)
    torch.set_num_threads(1)
    torch.save(function(*args), folder / f'rank_{rank}.result')


def on_ranks(world_size, folder, function, *args, must_succeed=True):
    """Calls a module-level function on gloo ranks. Returns their results, or else their stderr."""
    # The server imports the stack once, and has none of this process's threads.
    context = multiprocessing.get_context('forkserver')
    context.set_forkserver_preload(['tests.runs', 'mmaction.models', 'mmpretrain.models'])
    port = free_port()
    ranks = [
        context.Process(target=_rank_main, args=(rank, world_size, port, function, args, folder))
        for rank in range(world_size)
    ]
    try:
        for process in ranks:
            process.start()
        for process in ranks:
            process.join(240)
        codes = [process.exitcode for process in ranks]
    finally:
        for process in ranks:
            process.kill()
    errors = [(folder / f'rank_{rank}.err').read_text() for rank in range(world_size)]
    if not must_succeed:
        assert codes == [1] * world_size, errors
        return errors
    assert codes == [0] * world_size, '\n'.join(errors)
    return [torch.load(folder / f'rank_{r}.result', weights_only=False) for r in range(world_size)]
