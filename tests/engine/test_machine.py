"""What would go wrong on the first day on a GPU, with stand-ins for the hardware."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext
from datetime import timedelta

import pytest
import torch
from mmengine.registry import MODELS
from packaging.requirements import Requirement

from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.run import checking
from mmvi2clr.engine.run.fit_to_machine import fit_to_machine
from mmvi2clr.utils import machine
from mmvi2clr.utils.errors import InputError
from tests.runs import ROOT, log_of, micro_config, on_ranks, train

ONE_EPOCH = {'train_cfg.max_epochs': 1}
SPINNING = ('GOMP_', 'OMP_WAIT', 'OPENBLAS_')


@pytest.mark.parametrize(
    'cuda, remedy', [('13.0', 'too old.*driver for CUDA 13.0'), (None, 'has no CUDA')]
)
def test_a_gpu_that_torch_cannot_use_stops_the_run(videos, tmp_path, monkeypatch, cuda, remedy):
    def init():
        raise RuntimeError('The NVIDIA driver on your system is too old (found version 12020).')

    (tmp_path / 'nvidia0').touch()
    monkeypatch.setattr(machine, 'DEVICES', tmp_path)
    monkeypatch.setattr(torch.cuda, 'is_available', lambda: False)
    monkeypatch.setattr(torch.cuda, 'init', init)
    monkeypatch.setattr(torch.version, 'cuda', cuda)
    monkeypatch.delenv('CUDA_VISIBLE_DEVICES', raising=False)
    with pytest.raises(InputError, match=f'{remedy}.*CUDA_VISIBLE_DEVICES'):
        train(micro_config(videos, tmp_path / 'run'))
    monkeypatch.setenv('CUDA_VISIBLE_DEVICES', '')
    machine.require_usable_gpu()


@pytest.mark.parametrize(
    'card,kernels,runs',
    [
        ((7, 0), ['sm_75', 'sm_80', 'compute_120'], False),
        ((12, 0), ['sm_80', 'sm_90a'], False),
        ((12, 0), ['sm_90', 'compute_90'], True),
        ((8, 9), ['sm_86', 'sm_90'], True),
        ((10, 3), ['sm_100'], True),
        ((9, 4), ['gfx942'], True),
    ],
)
def test_a_card_without_kernels_is_named_at_the_start(card, kernels, runs, monkeypatch):
    stand_ins = {
        'is_available': lambda: True,
        'device_count': lambda: 1,
        'get_device_capability': lambda _: card,
        'get_device_name': lambda _: 'Card',
        'get_arch_list': lambda: kernels,
    }
    for name, function in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, function)
    with nullcontext() if runs else pytest.raises(InputError, match='no kernels for this Card'):
        machine.require_usable_gpu()


def test_too_little_shared_memory_is_named_before_the_first_pass(videos, tmp_path, monkeypatch):
    batch = 4 * 4 * 24 * 24 * 3
    cfg = micro_config(videos, tmp_path, {**ONE_EPOCH, 'train_dataloader.num_workers': 2})
    usage = shutil.disk_usage('/')
    monkeypatch.setattr(checking, 'SHARED_MEMORY', tmp_path)
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: usage._replace(free=2 * batch - 1))
    with pytest.raises(InputError, match='--shm-size=1g'):
        train(cfg)
    assert not (tmp_path / 'clusters').exists()
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: usage._replace(free=2 * batch))
    train(cfg)
    assert '--shm-size' in log_of(tmp_path)


class _Scattering(torch.autograd.Function):
    """Like bicubic interpolation on a GPU, its gradient has no deterministic kernel."""

    @staticmethod
    def forward(context, inputs):
        return inputs.clone()

    @staticmethod
    def backward(context, gradient):
        return gradient.clone().put_(torch.tensor([0]), gradient.flatten()[:1])


@MODELS.register_module(force=True)
class _Unrepeatable(torch.nn.Conv2d):
    def __init__(self):
        super().__init__(3, 4, 3)

    def forward(self, frames):
        return _Scattering.apply(super().forward(frames))


def test_deterministic_trains_or_is_refused_before_the_first_pass(videos, tmp_path, request):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    cfg = micro_config(videos, tmp_path / 'good', {**ONE_EPOCH, 'randomness.deterministic': True})
    assert train(cfg).iter == 3
    cfg.model.image_backbone, cfg.work_dir = dict(type='_Unrepeatable'), str(tmp_path / 'bad')
    with pytest.raises(InputError, match='_Unrepeatable cannot train that way.*put_'):
        train(cfg)
    assert not (tmp_path / 'bad/clusters').exists()


@pytest.mark.parametrize('sync_bn', ['torch', None])
def test_compiling_under_synchronised_batch_norm_asks_for_a_choice(sync_bn, caplog, monkeypatch):
    monkeypatch.setattr('mmvi2clr.engine.run.fit_to_machine.start_ranks', lambda *_: 0)
    cfg = load_config('vi2clr_r2plus1d_k400')
    cfg.update(compile=True, launcher='pytorch', sync_bn=sync_bn)
    fit_to_machine(cfg)
    assert ('sync_bn=None' in caplog.text) == bool(sync_bn)


def train_beside_a_slow_disk(videos, folder):
    """Rank 1's first pass takes longer than a collective may wait."""
    torch.distributed.init_process_group('gloo')
    rank, sample, seen = torch.distributed.get_rank(), VideoClips.__getitem__, []

    def slowly(self, key):
        if isinstance(key, int):
            if not seen:
                torch.distributed.barrier()
                torch.distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=5))
            seen.append(time.sleep(0.15 * rank))
        return sample(self, key)

    VideoClips.__getitem__ = slowly
    options = {**ONE_EPOCH, 'train_dataloader.batch_size': 2, 'launcher': 'pytorch'}
    options |= {'train_dataloader.dataset.window': 0.25, 'default_hooks.checkpoint': None}
    train(micro_config(videos, folder, options))
    return len(seen)


def test_no_collective_waits_for_a_slow_ranks_whole_pass(videos, tmp_path):
    assert on_ranks(2, tmp_path, train_beside_a_slow_disk, videos, tmp_path / 'run') == [52, 52]


@pytest.mark.parametrize('machine_name', ['x86_64', 'arm64', 'aarch64'])
def test_nothing_asks_for_decord_where_it_has_no_wheel(machine_name):
    script = (
        'import setuptools; setuptools.setup = lambda **k: print(*k["install_requires"], sep="\\n")'
    )
    listed = subprocess.check_output(
        [sys.executable, '-c', f'{script}; import runpy; runpy.run_path("setup.py")'],
        cwd=ROOT,
        text=True,
    )
    wanted = map(Requirement, listed.splitlines())
    names = {
        r.name
        for r in wanted
        if not r.marker or r.marker.evaluate({'platform_machine': machine_name})
    }
    assert ('decord' in names) == ('mmaction2' in names) == (machine_name == 'x86_64')
    assert {'av', 'einops'} <= names


@pytest.mark.parametrize(
    'files, expected',
    [
        ({'cpu.max': '150000 100000'}, 2),
        ({'cpu.max': 'max 100000'}, 64),
        ({'cpu/cpu.cfs_quota_us': '400000', 'cpu/cpu.cfs_period_us': '100000'}, 4),
        ({'cpu/cpu.cfs_quota_us': '-1', 'cpu/cpu.cfs_period_us': '100000'}, 64),
    ],
)
def test_a_containers_quota_bounds_the_threads(files, expected, tmp_path, monkeypatch):
    (tmp_path / 'cpu').mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, '_CGROUP', tmp_path)
    monkeypatch.setattr(os, 'sched_getaffinity', lambda _: range(64), raising=False)
    monkeypatch.setattr(os, 'cpu_count', lambda: 64)
    monkeypatch.setattr(os, 'environ', {})
    machine.share_cores()
    assert machine.available_cores() == expected == int(os.environ.get('OMP_NUM_THREADS', 64))


@pytest.mark.parametrize(
    'cores,environment,workers',
    [
        (1, {}, 1),
        (6, {}, 5),
        (256, {}, 16),
        (96, {'LOCAL_WORLD_SIZE': '8'}, 11),
        (96, {'LOCAL_WORLD_SIZE': '8', 'SLURM_CPUS_PER_TASK': '96'}, 11),  # torchrun in one task
        (96, {'SLURM_STEP_TASKS_PER_NODE': '8(x2)', 'SLURM_CPUS_PER_TASK': '6'}, 5),
        (6, {'SLURM_STEP_TASKS_PER_NODE': '8(x2)', 'SLURM_CPUS_PER_TASK': '6'}, 5),
        (96, {'SLURM_STEP_TASKS_PER_NODE': '8(x2)'}, 11),
    ],
)
def test_the_workers_follow_from_a_ranks_cores(cores, environment, workers, monkeypatch):
    cfg = load_config('finetune_r2plus1d_k400')
    cfg.val_dataloader.num_workers = 0
    monkeypatch.setattr(machine, 'available_cores', lambda: cores)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    fit_to_machine(cfg)
    assert cfg.train_dataloader.num_workers == workers and cfg.train_dataloader.persistent_workers
    assert cfg.val_dataloader.num_workers == 0


@pytest.mark.parametrize(
    'own,expected',
    [
        ({}, '1000 16'),
        ({'GOMP_SPINCOUNT': '5', 'OPENBLAS_THREAD_TIMEOUT': '28'}, '5 28'),
        ({'OMP_WAIT_POLICY': 'active'}, 'None 16'),
    ],
)
def test_spinning_is_shortened_before_the_libraries_load(own, expected):
    script = (
        'import mmvi2clr, os, sys; assert not {"torch", "numpy"} & sys.modules.keys();'
        'print(os.getenv("GOMP_SPINCOUNT"), os.getenv("OPENBLAS_THREAD_TIMEOUT"))'
    )
    others = {key: value for key, value in os.environ.items() if not key.startswith(SPINNING)}
    printed = subprocess.check_output([sys.executable, '-c', script], env=others | own, text=True)
    assert printed.strip() == expected
