"""The report speaks of the checkpoint and the embedding that are deployed."""

import json
import re
from collections import defaultdict
from statistics import fmean

import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr.utils.errors import TrainingError
from tests.report.pages import copy_of, report
from tests.runs import micro_config, train


def with_scores(runner, tmp_path, best_epoch, **streams):
    """A copy of a run of three epochs, with these scores before it and after each."""
    folder = copy_of(runner, tmp_path)
    log = next(folder.glob('*/vis_data/scalars.json'))
    lines = [line for line in log.read_text().splitlines() if not re.search('R@1|motion/', line)]
    for epoch in range(4):
        scores = {f'retrieval/{name}_R@1': each[epoch] for name, each in streams.items()}
        lines.append(json.dumps({**scores, 'retrieval/queries': 1000, 'step': epoch}))
    log.write_text('\n'.join(lines))
    checkpoint = torch.load(folder / 'epoch_3.pth')
    checkpoint['mmvi2clr']['best'] = dict(epoch=best_epoch, metric='retrieval/joint_R@1', score=0)
    torch.save(checkpoint, folder / 'best.pth')
    return folder


@pytest.mark.parametrize(
    'joint,headline',
    [((74, 66, 58, 50), 'Stalled'), ((74, 75, 74, 75), 'Only the video encoder shows a gain')],
)
def test_a_rising_video_encoder_alone_is_not_called_learning(
    finished_run, opened, tmp_path, without_pictures, joint, headline
):
    folder = with_scores(finished_run, tmp_path, 1, joint=joint, video=(20, 40, 45, 50))
    with opened(report(folder)) as page:
        assert page.inner_text('#verdict h2') == headline


def test_the_score_is_that_of_the_recommended_checkpoint(
    finished_run, opened, tmp_path, without_pictures
):
    folder = with_scores(finished_run, tmp_path, 2, joint=(40, 60, 71, 69), video=(20, 40, 45, 50))
    with opened(report(folder)) as page:
        assert page.inner_text('#verdict h2') == 'Learning'
        verdict = page.inner_text('#verdict')
        assert '71.0% after epoch 2' in verdict and 'after epoch 3' not in verdict
        assert 'best.pth, from epoch 2' in page.inner_text('#best')
        assert 'joint 71.0' in page.locator('#charts .legend').first.inner_text()


class Diverge(Hook):
    """Keeps each step's loss, and wrecks the weights before the second step of epoch 4."""

    def __init__(self):
        self.losses = defaultdict(list)

    def before_train_iter(self, runner, batch_idx, data_batch):
        if (runner.epoch + 1, batch_idx + 1) == (4, 2):
            next(runner.model.parameters()).data.fill_(float('nan'))

    def after_train_iter(self, runner, batch_idx, data_batch, outputs):
        self.losses[runner.epoch + 1].append(outputs['loss'].item())


@pytest.fixture(scope='module')
def diverged(videos, tmp_path_factory):
    """The report of a run with neither a motion view nor swaps, and the losses of its steps."""
    folder, hook = tmp_path_factory.mktemp('diverged'), Diverge()
    options = {
        'train_cfg.max_epochs': 5,
        'model.data_preprocessor.swap_prob': 0,
        'default_hooks.motion': dict(hold=0, fade=0),
    }
    with pytest.raises(TrainingError, match='not finite'):
        train(micro_config(videos, folder, options), [hook])
    return report(folder), hook.losses


def test_a_chart_shows_each_short_epochs_own_loss(diverged, opened):
    file, losses = diverged
    with opened(file) as page:
        figure = page.locator('#charts figure', has_text='Losses')
        figure.locator('svg').press('Home')
        for epoch in (1, 2, 3):
            total = re.search(r'total ([\d.]+)', figure.locator('.legend').inner_text())[1]
            assert float(total) == pytest.approx(fmean(losses[epoch]), abs=0.006)
            figure.locator('svg').press('ArrowRight')


def test_after_a_loss_that_was_not_finite_it_says_when_and_which_checkpoint_is_good(
    diverged, opened
):
    with opened(diverged[0]) as page:
        assert page.inner_text('#verdict h2') == 'Collapsed'
        assert 'in epoch 4, at step 2' in page.inner_text('#verdict')
        assert 'epoch_3.pth' in page.inner_text('#best')


def test_only_the_views_that_the_run_has_are_explained(diverged, finished_run, tmp_path):
    plain, full = diverged[0].read_text(), report(copy_of(finished_run, tmp_path)).read_text()
    for sentence in ('A motion view keeps', 'A swapped background is'):
        assert sentence in full and sentence not in plain
