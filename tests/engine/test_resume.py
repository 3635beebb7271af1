import errno
import os
import shutil

import numpy as np
import pytest
import torch

from mmvi2clr.utils.errors import InputError
from tests.runs import StopAfter, Stopped, assert_same_training, load, log_of, micro_config, train

RESUME = {'resume': True, 'randomness.seed': None}


def test_a_checkpoint_is_plain_data_and_holds_the_whole_state(finished_run):
    ours = load(f'{finished_run.work_dir}/epoch_3.pth')['mmvi2clr']
    assert ours['format_version'] == 4
    assert ours['config']['model']['backbone']['base_channels'] == 4
    assert torch.equal(ours['bank']['joint'], finished_run.model.bank.rows['joint'])
    assert torch.equal(ours['clusters']['labels'], finished_run.model.clusters.labels)


@pytest.mark.parametrize(
    'stop,options',
    [
        (1, {}),
        (2, {'train_dataloader.num_workers': 1}),
        (1, {'default_hooks.clustering': dict(source='pass', interval=2, warmup=0)}),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(videos, tmp_path, stop, options):
    train(micro_config(videos, tmp_path / 'whole', options))
    with pytest.raises(Stopped):
        train(micro_config(videos, tmp_path / 'broken', options), [StopAfter(stop)])
    (tmp_path / 'broken').rename(tmp_path / 'moved')
    train(micro_config(videos, tmp_path / 'moved', {**options, **RESUME}))
    assert f'resumed epoch: {stop}' in log_of(tmp_path / 'moved')
    assert_same_training(tmp_path / 'whole/epoch_3.pth', tmp_path / 'moved/epoch_3.pth')


def test_a_longer_run_goes_on_learning(videos, finished_run, tmp_path):
    shutil.copytree(finished_run.work_dir, tmp_path, dirs_exist_ok=True)
    runner = train(micro_config(videos, tmp_path, {**RESUME, 'train_cfg.max_epochs': 6}))
    rates = runner.message_hub.get_scalar('train/lr').data[0]
    assert rates[0] == pytest.approx(runner.cfg.optim_wrapper.optimizer.lr / 2, rel=0.2)
    assert sorted(path.name for path in tmp_path.glob('epoch_*.pth')) == [
        f'epoch_{n}.pth' for n in (4, 5, 6)
    ]


def test_a_changed_list_never_meets_the_old_clusters(videos, finished_run, tmp_path):
    listed = tmp_path / 'reversed.txt'
    paths = sorted(map(str, videos.glob('*/*.mp4')), reverse=True)
    listed.write_text('\n'.join(paths))
    options = {**RESUME, 'load_from': f'{finished_run.work_dir}/epoch_2.pth'}
    train(micro_config(listed, tmp_path / 'bank', options))
    train(
        micro_config(
            listed, tmp_path / 'pass', {**options, 'default_hooks.clustering.source': 'pass'}
        )
    )
    assert 'not those of the checkpoint' in log_of(tmp_path / 'bank')
    assert_same_training(tmp_path / 'bank/epoch_3.pth', tmp_path / 'pass/epoch_3.pth')
    assert np.load(tmp_path / 'bank/clusters/epoch_3.npz')['paths'].tolist() == paths


def test_a_full_disk_leaves_the_last_checkpoint(videos, finished_run, tmp_path, monkeypatch):
    def fsync(descriptor):
        is_checkpoint = os.readlink(f'/proc/self/fd/{descriptor}').endswith('.pth')
        if is_checkpoint and (tmp_path / 'epoch_1.pth').exists():
            raise OSError(errno.ENOSPC, 'No space left on device')

    options = {'default_hooks.checkpoint.max_keep_ckpts': 1}
    with monkeypatch.context() as patch, pytest.raises(OSError, match='No space.*epoch_2.pth'):
        patch.setattr(os, 'fsync', fsync)
        train(micro_config(videos, tmp_path, options))
    assert [path.name for path in tmp_path.glob('*pth*')] == ['epoch_1.pth']
    train(micro_config(videos, tmp_path, {**options, **RESUME}))
    assert_same_training(tmp_path / 'epoch_3.pth', f'{finished_run.work_dir}/epoch_3.pth')


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize('resume', [True, False])
def test_training_runs_no_code_from_a_pickle(videos, finished_run, tmp_path, resume):
    checkpoint = load(f'{finished_run.work_dir}/epoch_2.pth')
    torch.save({**checkpoint, 'extra': MakesAFolder(tmp_path / 'ran')}, tmp_path / 'bad.pth')
    with pytest.raises(InputError, match='bad.pth.*could run code'):
        train(
            micro_config(
                videos, tmp_path, {'resume': resume, 'load_from': str(tmp_path / 'bad.pth')}
            )
        )
    assert not (tmp_path / 'ran').exists()


def test_resume_runs_no_stored_config(videos, finished_run, tmp_path):
    checkpoint = load(f'{finished_run.work_dir}/epoch_2.pth')
    checkpoint['meta']['config'] = f'open({str(tmp_path / "ran")!r}, "w").close()'
    torch.save(checkpoint, tmp_path / 'bad.pth')
    train(micro_config(videos, tmp_path, {**RESUME, 'load_from': str(tmp_path / 'bad.pth')}))
    assert not (tmp_path / 'ran').exists()


def test_weights_of_another_network_stop_the_run(videos, finished_run, tmp_path):
    options = {
        'load_from': f'{finished_run.work_dir}/epoch_2.pth',
        'model.head.hidden_channels': 12,
    }
    with pytest.raises(InputError, match='video_head.layers.0.weight'):
        train(micro_config(videos, tmp_path, options))
