import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from mmvi2clr.cli import build_parser
from tests.launches import dist_train
from tests.runs import ROOT, load, micro_config


def test_two_nodes_with_their_own_folders_train_together(videos, tmp_path):
    nodes = [tmp_path / 'first', tmp_path / 'second']
    for node in nodes:
        shutil.copytree(videos, node / 'videos')
    (nodes[1] / 'videos/bounce/bounce_001.mp4').write_bytes(b'')  # which only the second can know
    options = {'train_dataloader.batch_size': 3, 'train_cfg.max_epochs': 1}
    micro_config(videos, 'run', options).dump(tmp_path / 'micro.py')
    no_gpu = [{'CUDA_VISIBLE_DEVICES': ''}] * 2
    first, _ = dist_train(nodes, tmp_path / 'micro.py', '--videos', 'videos', environments=no_gpu)

    assert 'bounce_001.mp4: it is empty' in first
    assert len(np.load(nodes[0] / 'run/clusters/epoch_1.npz')['paths']) == 12
    assert load(nodes[0] / 'run/epoch_1.pth')['meta']['iter'] == 2  # one node alone would take 4
    assert not list(nodes[1].rglob('*.pth'))


@pytest.mark.parametrize(
    'environment,shape',
    [
        ({}, ['--gres=gpu:8', '--ntasks=8', '--ntasks-per-node=8']),
        ({'GPUS': '2'}, ['--gres=gpu:2', '--ntasks=2', '--ntasks-per-node=2']),
        (
            {'GPUS': '32', 'GPUS_PER_NODE': '4', 'SRUN_ARGS': '--time=1:00 --exclusive'},
            ['--gres=gpu:4', '--ntasks=32', '--ntasks-per-node=4', '--time=1:00', '--exclusive'],
        ),
    ],
)
def test_slurm_train_asks_for_one_task_a_gpu(tmp_path, environment, shape):
    srun = tmp_path / 'srun'
    srun.write_text(
        f'#!{sys.executable}\nimport json, os, sys\n'
        'print(json.dumps([os.environ["MASTER_PORT"], *sys.argv[1:]]))\nsys.exit(3)'
    )
    srun.chmod(0o755)
    job = subprocess.run(
        [ROOT / 'tools/slurm_train.sh', 'gpu', 'my job', 'a b.py', '--videos', 'my clips', '--amp'],
        env={'PATH': f'{tmp_path}:{os.defpath}', **environment},
        capture_output=True,
    )
    assert job.returncode == 3, job.stderr
    port, *words = json.loads(job.stdout)
    start = words.index('python')
    assert {*shape, '--partition=gpu', '--job-name=my job'} <= set(words[:start])
    assert 1024 < int(port) < 32768
    assert words[start + 2] == str(ROOT / 'tools/train.py')
    args = build_parser().parse_args(['train', *words[start + 3 :]])
    assert (args.config, args.launcher, args.videos) == ('a b.py', 'slurm', ['my clips'])


@pytest.mark.parametrize('script', ['dist_train.sh', 'slurm_train.sh'])
def test_a_launcher_without_arguments_shows_its_usage(script):
    job = subprocess.run([ROOT / 'tools' / script], capture_output=True, text=True)
    assert job.returncode and f'usage: {script}' in job.stderr


def test_every_benchmark_finds_what_it_imports():
    """They reach inside the package, and nothing else runs them."""
    names = sorted(path.stem for path in (ROOT / 'benchmarks').glob('*.py'))
    assert 'gpu_check' in names
    command = [sys.executable, '-c', f'import {", ".join(names)}']
    result = subprocess.run(command, cwd=ROOT / 'benchmarks', capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
