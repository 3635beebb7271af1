"""Matching the parts of several recordings."""

import pytest
import torch
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import normalize

from mmvi2clr.clustering import temporal


@pytest.mark.parametrize('most_for_ward', [4000, 30])
def test_a_few_odd_stretches_do_not_make_two_activities_one(most_for_ward, monkeypatch):
    monkeypatch.setattr(temporal, '_MOST_FOR_WARD', most_for_ward)
    torch.manual_seed(0)
    activities = torch.randn(4, 64)
    activities[1] += 1.2 * activities[0]
    truth = torch.cat([torch.randperm(4) for _ in range(12)])
    stretches = normalize(activities)[truth] + 0.04 * torch.randn(48, 64)
    stretches[[5, 22]] = normalize(torch.randn(2, 64))
    windows = normalize(stretches.repeat_interleave(10, 0) + 0.02 * torch.randn(480, 64))
    rows = torch.arange(480)
    found = temporal.activities_across(windows, rows.double(), rows.split(40), 4, as_paper=False)
    assert found.unique().tolist() == [0, 1, 2, 3]
    assert adjusted_rand_score(truth.repeat_interleave(10), found) > 0.85


def test_searching_only_nearby_windows_splits_a_long_recording_as_searching_all_does(monkeypatch):
    torch.manual_seed(0)
    windows = torch.randn(6, 32)[torch.arange(1500) // 50 % 6] + 0.5 * torch.randn(1500, 32)
    times = torch.arange(1500).double()
    nearby = temporal.temporal_finch(windows, times)
    monkeypatch.setattr(temporal, '_REACH', 1500)
    assert torch.equal(nearby, temporal.temporal_finch(windows, times))
