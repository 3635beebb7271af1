import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr.cli import main
from mmvi2clr.clustering import finch
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError, TrainingError
from tests.runs import load, log_of, micro_config, train


def test_each_epoch_writes_and_logs_its_clusters(finished_run, videos):
    for epoch in (1, 2, 3):
        with np.load(f'{finished_run.work_dir}/clusters/epoch_{epoch}.npz') as file:
            assert file['paths'].tolist() == sorted(map(str, videos.glob('*/*.mp4')))
            assert file['labels'].shape == (13,)
            assert (file['format_version'], file['in_use']) == (1, epoch > 1)
            assert f'Epoch {epoch}: {len(set(file["labels"]))} clusters of 13' in log_of(
                finished_run.work_dir
            )


def test_the_bank_at_the_end_of_an_epoch_gives_the_next_clusters(finished_run):
    bank = load(f'{finished_run.work_dir}/epoch_2.pth')['mmvi2clr']['bank']
    with np.load(f'{finished_run.work_dir}/clusters/epoch_3.npz') as file:
        assert np.array_equal(file['partitions'], finch(bank['joint']))


def test_validation_scores_both_encoders_before_and_after(finished_run):
    for encoder in ('video', 'image'):
        history = finished_run.message_hub.get_scalar(f'val/retrieval/{encoder}_R@1').data[0]
        assert len(history) == 2
        assert history.max() < 100  # as it would be if a query could find itself


class CountReads(Hook):
    def before_run(self, runner):
        self.seeds = []
        reader = runner.train_dataloader.dataset.clips.reader
        read = reader.read
        reader.read = lambda path, seed: self.seeds.append(seed) or read(path, seed)


@pytest.mark.parametrize('source,interval,passes', [('bank', 1, 1), ('pass', 1, 3), ('pass', 2, 2)])
def test_only_the_pass_source_decodes_again(videos, tmp_path, source, interval, passes):
    options = {'default_hooks.clustering': dict(source=source, interval=interval, warmup=0)}
    train(micro_config(videos, tmp_path, options), [reads := CountReads()])
    assert reads.seeds.count(None) == 13 * passes
    assert len(list(tmp_path.glob('clusters/*.npz'))) == (3 if interval == 1 else 2)


def test_k_means_drops_in(videos, tmp_path):
    options = {'default_hooks.clustering': dict(method='kmeans', num_clusters=5)}
    assert len(train(micro_config(videos, tmp_path, options)).model.clusters.sizes) == 5


def test_labels_do_not_reach_pretraining(videos, finished_run, tmp_path):
    listed = tmp_path / 'list.txt'
    listed.write_text(''.join(f'{path}\n' for path in sorted(videos.glob('*/*.mp4'))))
    unlabelled = train(micro_config(listed, tmp_path))
    torch.testing.assert_close(
        unlabelled.model.state_dict(), finished_run.model.state_dict(), rtol=0, atol=0
    )


class Sabotage(Hook):
    def __init__(self, value):
        self.value = value

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.epoch >= 1:
            runner.model.bank.momentum = 0
            for head in (runner.model.image_head, runner.model.video_head):
                head.layers[3].bias.data.fill_(self.value)


def test_a_non_finite_loss_stops_the_run_and_names_the_cause(videos, tmp_path):
    with pytest.raises(TrainingError, match='epoch 2, step 1: loss_center is nan.*diverged'):
        train(micro_config(videos, tmp_path), [Sabotage(float('nan'))])
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_1.pth']
    assert '"epoch/diverged_at_step": 1' in next(tmp_path.glob('*/*/scalars.json')).read_text()


def test_collapse_is_warned_of(videos, finished_run, tmp_path):
    options = {'default_hooks.clustering.source': 'pass'}
    train(micro_config(videos, tmp_path, options), [Sabotage(1e4)])
    assert 'The embedding has collapsed' in log_of(tmp_path)
    assert 'has collapsed' not in log_of(finished_run.work_dir)


@pytest.mark.parametrize('warmup,count', [(0.0, 1), (0.0, 2), (1.0, 1)])
def test_training_on_one_cluster_is_warned_of_however_few_the_videos(
    videos, tmp_path, warmup, count
):
    clustering = dict(method='kmeans', num_clusters=count, warmup=warmup)
    options = {'default_hooks.clustering': clustering, 'train_cfg.max_epochs': 1}
    train(micro_config(videos, tmp_path, options))
    assert ('no negatives' in log_of(tmp_path)) == (count == 1 and not warmup)


@pytest.mark.parametrize(
    'options,message',
    [
        ({'train_dataloader.batch_size': 14}, '13 videos are too few for 1 × 14'),
        ({'train_dataloader.batch_size': 1}, 'at least 2'),
        ({'train_dataloader.sampler.type': 'DefaultSampler'}, 'needs SeededSampler'),
        ({'default_hooks.clustering.warmup': 20}, 'warmup is 20'),
        ({'model.video_channels': 7}, 'Set model.video_channels=32'),
    ],
)
def test_a_config_that_cannot_train_says_why(videos, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(micro_config(videos, tmp_path, options))


def test_a_config_without_the_hook_says_so(videos, tmp_path):
    cfg = micro_config(videos, tmp_path)
    del cfg.default_hooks['clustering']
    with pytest.raises(InputError, match='Add ClusteringHook'):
        train(cfg)


def test_the_log_gives_clips_a_second_and_each_epochs_mean_loss(finished_run):
    def history(name):
        return finished_run.message_hub.get_scalar(f'train/{name}').data[0]

    assert history('clips_per_second')[-1] == pytest.approx(4 / history('time').mean())
    assert 'clips_per_second: ' in log_of(finished_run.work_dir)
    (scalars,) = Path(finished_run.work_dir).glob('*/*/scalars.json')
    means = list(map(float, re.findall(r'"epoch/loss": ([\d.]+)', scalars.read_text())))
    assert means == pytest.approx(history('loss').reshape(3, -1).mean(1))


class SlowReads(Hook):
    def before_train_iter(self, runner, batch_idx, data_batch=None):
        runner.message_hub.update_scalar('train/data_time', 1e3)


def test_a_starved_run_prints_a_prepare_command_that_works(videos, tmp_path, monkeypatch):
    def starved(source, folder):
        hook = SlowReads()
        hook.priority = 'LOW'
        train(micro_config(source, folder, {'train_cfg.max_epochs': 2}), [hook])
        assert log_of(folder).count('The loader is the bottleneck') == 1
        return log_of(folder)

    monkeypatch.setattr('mmvi2clr.engine.hooks.health._STEPS_TO_JUDGE', 2)
    monkeypatch.chdir(tmp_path)
    listed = tmp_path / 'my list.txt'
    listed.write_text(''.join(f'{path.relative_to(videos)}\n' for path in videos.glob('*/*.mp4')))
    log = starved(Videos(listed, root=videos), 'first')
    kilobytes, command = re.search(r'hours and ([\d.]+) kB.*\n +mmvi2clr (.*)', log).groups()
    assert main(shlex.split(command)) == 0
    written = sum(path.stat().st_size for path in tmp_path.glob('prepared/videos/*/*'))
    assert float(kilobytes) * 1e3 == pytest.approx(written, rel=0.4)
    assert 'mmvi2clr prepare' not in starved('prepared/my list.txt', 'second')


def test_a_run_can_take_planes_from_its_workers(videos, finished_run, tmp_path):
    options = {'model.data_preprocessor.resize': True, 'train_dataloader.num_workers': 1}
    runner = train(micro_config(videos, tmp_path, options))
    assert 'planes' in next(iter(runner.train_dataloader))
    losses = [run.message_hub.get_scalar('train/loss').mean() for run in (runner, finished_run)]
    assert losses[0] == pytest.approx(losses[1], rel=0.1)
