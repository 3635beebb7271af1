"""What the losses are given, epoch by epoch."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr.apis import export
from mmvi2clr.report.history import read_history
from mmvi2clr.utils.errors import InputError
from tests.runs import StopAfter, Stopped, assert_same_training, load, micro_config, train


def written_labels(work_dir, epoch):
    return torch.from_numpy(np.load(f'{work_dir}/clusters/epoch_{epoch}.npz')['labels'])


class CheckLosses(Hook):
    """Checks what each loss is given against the cluster file of that epoch."""

    def __init__(self):
        self.checked = 0

    def before_train(self, runner):
        for term in runner.model.losses.values():
            term.register_forward_pre_hook(self.check)

    def check(self, term, args):
        (step,) = args
        clusters, own = step.clustering.at(), self.labels[self.index][:, None]
        assert torch.equal(step.videos, self.index) and torch.equal(clusters.labels, self.labels)
        sums = torch.zeros_like(clusters.centers).index_add(0, self.labels, self.joint)
        torch.testing.assert_close(clusters.centers, torch.nn.functional.normalize(sums))
        assert (self.labels[step.positives] == own).all()
        assert torch.equal(step.positives[:, 0], self.index)
        assert (step.positives[:, 1:] != self.index[:, None]).all()
        assert torch.equal(step.is_negative, self.labels[step.negatives] != own)
        self.checked += 1

    def before_train_epoch(self, runner):
        self.labels = written_labels(runner.work_dir, runner.epoch + 1)
        self.joint = runner.model.bank.rows['joint'].clone()

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.index = data_batch['index']


def test_each_loss_trains_on_the_latest_assignments_with_persistent_workers(videos, tmp_path):
    options = {'train_dataloader.num_workers': 1, 'default_hooks.clustering.warmup': 0}
    runner = train(micro_config(videos, tmp_path, options), [hook := CheckLosses()])
    assert runner.train_dataloader.persistent_workers and hook.checked == 4 * runner.iter
    assert len({tuple(written_labels(tmp_path, epoch).tolist()) for epoch in (1, 2, 3)}) > 1


def test_the_cross_term_trains_the_image_encoder_alone(videos, tmp_path):
    def weights(cross_weight):
        options = {
            'model.losses.cross.weight': cross_weight,
            'model.losses.center.weight': 0,
            'train_cfg.max_epochs': 1,
        }
        return train(micro_config(videos, tmp_path / str(cross_weight), options)).model.state_dict()

    runs = [weights(cross_weight) for cross_weight in (0, 1, 2)]
    for first, second in pairwise(runs):
        changed = {name.split('.')[0] for name in first if not first[name].equal(second[name])}
        assert 'image_backbone' in changed and not changed & {'backbone', 'video_head'}


def test_clusters_are_held_while_the_background_fades_in(videos, tmp_path, caplog):
    options = {
        'train_cfg.max_epochs': 8,
        'default_hooks.motion': dict(hold=0.25, fade=0.5),
        'default_hooks.clustering': dict(warmup=0.25, until=0.25),
    }
    whole, parts = tmp_path / 'whole', tmp_path / 'parts'
    train(micro_config(videos, whole, options, name='tiny_held'))
    backgrounds = list(read_history(whole)['motion/background'].values())
    assert backgrounds == [0, 0, 1 / 16, 4 / 16, 9 / 16, 1, 1, 1]
    for epoch in range(4, 9):
        assert torch.equal(written_labels(whole, epoch), written_labels(whole, 3))
    before, after = (load(whole / f'epoch_{n}.pth')['mmvi2clr']['clusters'] for n in (7, 8))
    assert not torch.equal(before['centers'], after['centers'])

    with pytest.raises(Stopped):
        train(micro_config(videos, parts, options, name='tiny_held'), [StopAfter(4)])
    export(whole / 'epoch_8.pth', video=tmp_path / 'video.pth')
    assert 'has not seen plain clips' not in caplog.text
    export(parts / 'epoch_4.pth', video=tmp_path / 'video.pth')
    assert 'has not seen plain clips' in caplog.text
    train(micro_config(videos, parts, {**options, 'resume': True}, name='tiny_held'))
    assert_same_training(whole / 'epoch_8.pth', parts / 'epoch_8.pth')


class WatchScenes(Hook):
    """Records, for each clip, whether it was scene-free and which of its bank rows moved."""

    def before_train(self, runner):
        self.seen = set()
        runner.model.register_forward_pre_hook(self.note, with_kwargs=True)

    def note(self, model, _, batch):
        self.batch, self.before = batch, {n: rows.clone() for n, rows in model.bank.rows.items()}

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        rows, index = runner.model.bank.rows, self.batch['index']
        moved = [(rows[n][index] != self.before[n][index]).any(1) for n in ('video', 'joint')]
        self.seen |= set(map(tuple, torch.stack([self.batch['scene_free'], *moved], 1).tolist()))


@pytest.mark.parametrize(
    'swap_prob,seen', [(0.5, {(True, True, True), (False, True, False)}), (0, {(True, True, True)})]
)
def test_a_clip_with_its_own_background_leaves_the_clustered_row(videos, tmp_path, swap_prob, seen):
    options = {'model.data_preprocessor.swap_prob': swap_prob}
    train(micro_config(videos, tmp_path, options), [watch := WatchScenes()])
    assert watch.seen == seen


def test_a_fade_that_outlasts_the_run_is_refused(videos, tmp_path):
    with pytest.raises(InputError, match='at most 1 together'):
        train(micro_config(videos, tmp_path, {'default_hooks.motion.fade': 0.9}))
