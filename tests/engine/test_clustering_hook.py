"""The hook's schedule, on a bank that is redrawn each epoch in place of training."""

from unittest.mock import MagicMock, Mock

import pytest
import torch
from torch import nn
from torch.nn.functional import normalize

from mmvi2clr.engine.hooks import clustering as clustering_hook
from mmvi2clr.engine.hooks.clustering import ClusteringHook
from mmvi2clr.models.bank import Bank
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError, TrainingError


@pytest.fixture(autouse=True)
def _no_files(monkeypatch):
    monkeypatch.setattr(clustering_hook, 'ClusterLog', lambda *_: Mock())
    monkeypatch.setattr(ClusteringHook, '_fill_bank', Mock())


def schedule(epochs, first=0, checkpoint=None, spoilt=None, **options):
    """A letter an epoch: w is warm-up, n has new clusters, h held ones, and - does nothing."""
    torch.manual_seed(0)
    hook, model, letters = ClusteringHook(**options), nn.Module(), ''
    bank = Bank()
    bank.allocate(41, {'joint': 4}, torch.device('cpu'))
    bank.usable[1:] = True
    model.new_bank = lambda _: bank
    hook._fill_bank.reset_mock()
    saved = (checkpoint or {}).get(KEY, {})
    runner = MagicMock(model=model, epoch=first, max_epochs=epochs, work_dir='unused')
    runner.train_dataloader.dataset.sources = None
    runner.train_dataloader.dataset.videos.address = 'video {}'.format
    hook.after_load_checkpoint(runner, checkpoint or {})
    hook.before_train(runner)
    before = saved.get('partitions', torch.zeros(0))
    for runner.epoch in range(first, epochs):
        model.bank.rows['joint'] = normalize(torch.randn(41, 4))
        if spoilt:
            model.bank.rows['joint'][spoilt, 0] = torch.nan
        hook._log.reset_mock()
        hook.before_train_epoch(runner)
        clustering, logged = model.clustering, hook._log.record.call_args
        is_warm_up = clustering.clusters.labels.tolist() == list(range(-1, 40))
        assert not logged or (logged.args[3] != is_warm_up and logged.args[0]['seconds'] < 60)
        is_same = torch.equal(clustering.partitions, before)
        letters += 'w' if is_warm_up else '-' if not logged else 'h' if is_same else 'n'
        before = clustering.partitions
    assert hook._fill_bank.call_count == (0 if checkpoint else 1)
    return letters, {KEY: {'videos': '', **hook.checkpoint_state()}}


@pytest.mark.parametrize(
    'options,expected',
    [
        ({}, 'nnnnnnnn'),
        ({'warmup': 0.25}, 'wwnnnnnn'),
        ({'warmup': 0.25, 'interval': 3}, 'wwn--n--'),
        ({'warmup': 0.25, 'until': 0.5}, 'wwnnnhhh'),
        ({'until': 0, 'concentration_bound': None}, 'nhhhhhhh'),
        ({'warmup': 1, 'concentration_bound': 1}, 'wwwwwwww'),
    ],
)
def test_each_epoch_gets_what_the_schedule_says(options, expected):
    assert schedule(8, **options)[0] == expected


@pytest.mark.parametrize(
    'before,after,expected',
    [
        ({'warmup': 0.75}, {'warmup': 0.75}, 'nnnn'),
        ({'warmup': 1}, {'warmup': 0.75}, 'wwnn'),
        ({'until': 0.5}, {'until': 0.5}, 'hhhh'),
        ({'until': 0.5}, {'until': 0.75}, 'nnnh'),
        ({}, {}, 'nnnn'),
    ],
)
def test_a_longer_run_undoes_nothing_that_was_over(before, after, expected):
    _, checkpoint = schedule(4, **before)
    assert schedule(8, 4, checkpoint, **after)[0] == expected


def test_a_row_that_is_not_finite_names_its_video():
    with pytest.raises(TrainingError, match='video 7 is not finite'):
        schedule(1, spoilt=7)


@pytest.mark.parametrize('options', [{'warmup': 1.5}, {'until': 1.5}, {'concentration_bound': 0.5}])
def test_an_option_out_of_range_is_refused(options):
    with pytest.raises(InputError, match='ClusteringHook'):
        ClusteringHook(**options)
