import re
import shutil

import pytest

from mmvi2clr.cli import main
from mmvi2clr.engine.run.dry_run import estimate_run
from mmvi2clr.utils.errors import InputError, TrainingError
from tests.runs import MICRO, guided_config, micro_config


def test_it_prints_its_estimates_and_writes_nothing(videos, finished_run, tmp_path, capsys):
    run = shutil.copytree(finished_run.work_dir, tmp_path / 'run')
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob('*')}
    options = [f'{key}={value}' for key, value in MICRO.items()]
    flags = ['--videos', str(videos), '--val-videos', str(videos), '--work-dir', str(run), '--amp']
    assert main(['train', 'vi2clr_tiny', '--dry-run', *flags, '--cfg-options', *options]) == 0
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob('*')} == before
    text = capsys.readouterr().out
    assert re.search(r'Time an epoch: [\d.]+ s for 3 steps', text)
    estimate = float(re.search(r'Disk: ([\d.]+) MB', text)[1]) * 1e6
    assert 0.7 < estimate / (run / 'epoch_3.pth').stat().st_size <= 1


def test_its_shared_memory_is_what_the_run_would_ask_for(videos, tmp_path):
    cfg = micro_config(videos, tmp_path, {'train_dataloader.num_workers': 2})
    batch_kb = 4 * 4 * 24 * 24 * 3 / 1e3
    assert f'Shared memory: up to {3 * batch_kb:.1f} kB' in estimate_run(cfg)  # an epoch has three


def test_it_says_when_it_cannot_measure_the_device(videos, tmp_path, monkeypatch):
    monkeypatch.setattr('torch.cuda.is_available', lambda: False)
    cfg = micro_config(videos, tmp_path, {'optim_wrapper.type': 'AmpOptimWrapper'})
    assert 'their time and memory are not measured' in estimate_run(cfg)


def test_it_fills_no_cache(videos, teacher, tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path / 'cache'))
    assert 'in order' in estimate_run(guided_config(videos, tmp_path / 'run', teacher))
    assert not list(tmp_path.iterdir())


def test_it_tries_a_fine_tune(videos, finished_run, tmp_path, capsys):
    flags = ['--videos', str(videos), '--work-dir', str(tmp_path / 'run'), '--dry-run']
    options = ['--cfg-options', f'load_from={finished_run.work_dir}', 'experiment_name=dry']
    assert main(['train', 'finetune_tiny', *flags, *options]) == 0
    assert 'Time an epoch' in capsys.readouterr().out and not list(tmp_path.iterdir())


def test_it_meets_the_faults_that_the_run_would(videos, finished_run, tmp_path):
    weights = {'model.video_weights': finished_run.work_dir, 'model.backbone.base_channels': 8}
    weights['optim_wrapper.optimizer.lr'] = 1e-4
    with pytest.raises(InputError, match='does not fit'):
        estimate_run(micro_config(videos, tmp_path / 'run', weights))
    with pytest.raises(InputError, match='13 videos are too few for 8 × 4'):
        estimate_run(micro_config(videos, tmp_path / 'run'), ranks=8)
    folder = shutil.copytree(videos, tmp_path / 'videos')
    for path in folder.glob('spin/*'):
        path.write_bytes(b'')
    with pytest.raises(TrainingError, match='cannot be read'):
        estimate_run(micro_config(folder, tmp_path / 'run'))
