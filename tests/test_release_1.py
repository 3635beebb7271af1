"""Both promises: a program, a config and files from release 1 go on working."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from mmvi2clr.config.files import SHIPPED, load_config
from mmvi2clr.engine.options import use_videos
from tests.runs import assert_same_training, load, train


@pytest.fixture
def release(real_data, tmp_path):
    """A scratch copy of what a user stored with commit 4c36fd8."""
    folder = real_data.parent / 'release-1'
    if not folder.is_dir():
        pytest.skip(f'{folder} does not hold the files of release 1')
    copy = shutil.copytree(folder, tmp_path / 'release', copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob('*/')):
        path.chmod(0o755)
    return copy


def test_the_program_of_release_1_runs(release):
    done = subprocess.run(
        [sys.executable, 'program.py'], cwd=release, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == 'ok'


def test_a_run_begun_with_held_clusters_resumes_with_them(release, monkeypatch):
    """Its config says nothing of clustering here, and what it inherits from has changed."""
    monkeypatch.chdir(release)
    shutil.copytree(SHIPPED, 'configs')
    cfg = load_config('my_config.py')
    cfg.merge_from_dict({'default_hooks.clustering': dict(stream='joint', until=1.0)})
    cfg.merge_from_dict({'work_dir': 'run', 'resume': True, 'load_from': 'run/epoch_4.pth'})
    use_videos(cfg, 'videos', None, None)
    train(cfg)
    before, after = (np.load(f'run/clusters/epoch_{n}.npz')['partitions'] for n in (4, 6))
    assert np.array_equal(before, after)

    # The checkpoints that this release added to the run go on in the same way.
    cfg = load_config('my_config.py')
    cfg.merge_from_dict({'work_dir': 'again', 'resume': True, 'load_from': 'run/epoch_5.pth'})
    use_videos(cfg, 'videos', None, None)
    train(cfg)
    assert_same_training('run/epoch_6.pth', 'again/epoch_6.pth')


def test_a_checkpoint_of_release_1_starts_a_new_run(release, monkeypatch):
    monkeypatch.chdir(release)
    shutil.copytree(SHIPPED, 'configs')
    cfg = load_config('my_config.py')
    cfg.merge_from_dict({'work_dir': 'new', 'load_from': 'run/epoch_4.pth'})
    cfg.merge_from_dict({'train_cfg.max_epochs': 1, 'optim_wrapper.optimizer.lr': 0})
    use_videos(cfg, 'videos', None, None)
    stored = load('run/epoch_4.pth')['state_dict']['backbone.conv1.conv.weight']
    assert train(cfg).model.backbone.conv1.conv.weight.equal(stored)
