"""A resume is the same run, or says how it differs."""

import shutil

import numpy as np
import pytest
import torch

from mmvi2clr.config.files import load_config
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.report.history import read_history
from mmvi2clr.utils.errors import InputError
from tests.runs import StopAfter, Stopped, load, log_of, micro_config, train


def resumed(videos, finished_run, folder, options, hooks=()):
    start = {'resume': True, 'load_from': f'{finished_run.work_dir}/epoch_2.pth'}
    return train(micro_config(videos, folder, {**start, **options}), hooks)


def test_more_epochs_rewind_no_schedule(videos, tmp_path):
    options = {'default_hooks.clustering.warmup': 0.5, 'resume': True}
    for epochs in (4, 11):
        cfg = micro_config(
            videos, tmp_path, {**options, 'train_cfg.max_epochs': epochs}, name='tiny_held'
        )
        train(cfg)
    assert list(read_history(tmp_path)['motion/background'].values())[-4:] == [1] * 4
    files = [np.load(tmp_path / f'clusters/epoch_{epoch}.npz') for epoch in range(3, 12)]
    assert all(f['in_use'] and np.array_equal(f['labels'], files[0]['labels']) for f in files)
    assert 'The clusters were held, and stay held.' in log_of(tmp_path)


def test_a_changed_option_is_named_and_holds(videos, finished_run, tmp_path):
    changes = {'optim_wrapper.optimizer': dict(lr=1e-4, weight_decay=0.5), 'randomness.seed': 7}
    runner = resumed(videos, finished_run, tmp_path, changes)
    (group,) = runner.optim_wrapper.optimizer.param_groups
    assert (group['weight_decay'], group['initial_lr'], runner.seed) == (0.5, 1e-4, 1)
    assert runner.message_hub.get_scalar('train/lr').max() < 1e-4
    log = log_of(tmp_path)
    assert 'optimizer.weight_decay changed from 0.05 to 0.5: the new value holds' in log
    assert "randomness.seed changed from 1 to 7: the checkpoint's value holds" in log
    assert 'model.' not in ''.join(line for line in log.splitlines() if 'Resuming with' in line)


@pytest.mark.parametrize(
    'changes,message',
    [
        ({'optim_wrapper.optimizer.type': 'Adam'}, 'optimizer.type was AdamW and is now Adam'),
        ({'optim_wrapper.optimizer.lr': 1, 'train_cfg.max_epochs': 2}, 'would have no effect'),
        ({'optim_wrapper.paramwise_cfg.norm_decay_mult': 0}, 'groups the weights in another way'),
    ],
)
def test_what_cannot_hold_is_refused(videos, finished_run, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        resumed(videos, finished_run, tmp_path, changes)


def test_another_memory_format_continues_the_same_run(videos, finished_run, tmp_path):
    resumed(videos, finished_run, tmp_path, {'model.channels_last': False})
    before, expected = (load(f'{finished_run.work_dir}/epoch_{n}.pth') for n in (2, 3))
    name = 'backbone.layer2.0.conv2.conv.weight'
    start, goal = before['state_dict'][name], expected['state_dict'][name]
    found = load(tmp_path / 'epoch_3.pth')['state_dict'][name]
    assert (found - goal).norm() < 0.05 * (goal - start).norm()


def test_a_bf16_checkpoint_resumes_with_fp16s_loss_scaling(
    videos, finished_run, tmp_path, monkeypatch
):
    from mmengine.optim import AmpOptimWrapper, OptimWrapper

    checkpoint = load(f'{finished_run.work_dir}/epoch_2.pth')
    checkpoint['optimizer']['loss_scaler'] = torch.amp.GradScaler('cpu', enabled=False).state_dict()
    torch.save(checkpoint, tmp_path / 'bf16.pth')
    # AmpOptimWrapper needs a GPU, but its way of loading does not.
    monkeypatch.setattr(OptimWrapper, 'load_state_dict', AmpOptimWrapper.load_state_dict)
    monkeypatch.setattr(OptimWrapper, 'loss_scaler', torch.amp.GradScaler('cpu'), raising=False)
    options = {'load_from': str(tmp_path / 'bf16.pth')}
    assert resumed(videos, finished_run, tmp_path, options).epoch == 3


def fine_tuning(videos, finished_run, folder, options=()):
    cfg = load_config('finetune_tiny')
    cfg.merge_from_dict(
        {
            'work_dir': str(folder),
            'load_from': finished_run.work_dir,
            'resume': 'auto',
            'randomness.seed': 3,
            'train_cfg.max_epochs': 3,
            'train_dataloader.batch_size': 4,
            **dict(options),
        }
    )
    use_videos(cfg, videos)
    return cfg


@pytest.mark.parametrize('workers', [0, 1])
def test_a_resumed_fine_tune_equals_an_unbroken_one(videos, finished_run, tmp_path, workers):
    options = {'train_dataloader.num_workers': workers}
    train(fine_tuning(videos, finished_run, tmp_path / 'whole', options))
    with pytest.raises(Stopped):
        train(fine_tuning(videos, finished_run, tmp_path / 'parts', options), [StopAfter(1)])
    train(
        fine_tuning(videos, finished_run, tmp_path / 'parts', {**options, 'randomness.seed': None})
    )
    whole, parts = (
        load(tmp_path / run / 'epoch_3.pth')['state_dict'] for run in ('whole', 'parts')
    )
    torch.testing.assert_close(whole, parts, rtol=0, atol=0)


def test_a_renamed_class_stops_a_resumed_fine_tune(videos, finished_run, tmp_path):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    with pytest.raises(Stopped):
        train(fine_tuning(folder, finished_run, tmp_path / 'run'), [StopAfter(1)])
    (folder / 'spin').rename(folder / 'twirl')
    with pytest.raises(InputError, match='classes was .*spin.* and is now .*twirl'):
        train(fine_tuning(folder, finished_run, tmp_path / 'run'))


def test_validation_follows_the_clips_of_training(videos, finished_run, tmp_path):
    options = {'train_dataloader.dataset.pipeline.0.size': 32, 'train_cfg.max_epochs': 1}
    cfg = train(fine_tuning(videos, finished_run, tmp_path, options)).cfg
    assert cfg.test_dataloader.dataset.pipeline[0].size == cfg.test_pipeline[0].size == 32
