import math

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from mmvi2clr.clustering.clusters import LEFT_OUT, Clusters, keep_partitions

LABELS = torch.tensor([2, 0, LEFT_OUT, 1, 0, 2, 2, 0, 0])


@pytest.fixture
def clusters():
    torch.manual_seed(0)
    return Clusters.of(normalize(torch.randn(9, 4)), LABELS, 0.2, 1.5)


def test_mates_are_all_the_other_members_equally_often(clusters):
    mates = clusters.draw_mates(torch.arange(9), 3000)
    for video, others in {0: [5, 6], 1: [4, 7, 8], 8: [1, 4, 7], 3: [3]}.items():
        found, counts = mates[video].unique(return_counts=True)
        assert found.tolist() == others
        assert counts.tolist() == pytest.approx([3000 / len(others)] * len(others), rel=0.1)


@pytest.mark.parametrize('count', [5, 100])
def test_negatives_come_only_from_other_clusters(clusters, count):
    seen = set()
    for _ in range(40):
        drawn, counted = clusters.draw_others(torch.tensor([0]), count)
        assert len(drawn) == min(count, 8)
        seen.update(drawn[counted[0]].tolist())
    assert seen == {1, 3, 4, 7, 8}


def test_centers_and_concentration_are_pcls():
    torch.manual_seed(0)
    features, labels = normalize(torch.randn(200, 8)), torch.randint(12, (200,))
    groups = [features[labels == label] for label in range(12)]
    phi = np.array([(g - g.mean(0)).norm(dim=1).mean() / math.log(len(g) + 10) for g in groups])
    phi = phi.clip(*np.percentile(phi, [10, 90]))
    clusters = Clusters.of(features, labels, 0.2, None)
    np.testing.assert_allclose(clusters.concentration, 0.2 * phi / phi.mean(), rtol=1e-5)
    torch.testing.assert_close(
        clusters.centers, normalize(torch.stack([g.mean(0) for g in groups]))
    )


def test_concentration_is_bounded_among_near_duplicates():
    torch.manual_seed(0)
    labels = torch.arange(40).repeat_interleave(3)
    noise = torch.logspace(-6, 0, 40)[labels, None] * torch.randn(120, 8)
    features = normalize(torch.randn(40, 8)[labels] + noise)
    assert 0 < Clusters.of(features, labels, 0.2, None).concentration.min() < 0.02
    bounded = Clusters.of(features, labels, 0.2, 2).concentration
    assert (bounded.min().item(), bounded.max().item()) == pytest.approx((0.1, 0.4))


def test_identical_videos_get_the_plain_temperature():
    clusters = Clusters.of(normalize(torch.ones(6, 4)), torch.tensor([0, 0, 1, 1, 1, 2]), 0.2, None)
    assert clusters.concentration.tolist() == pytest.approx([0.2] * 3)


def test_kept_partitions_take_in_a_returning_video_and_close_their_gaps():
    features = torch.tensor([[1.0, 0], [0, 1], [0.1, 1], [-1, 0]])
    kept = keep_partitions(torch.tensor([[0, 3, LEFT_OUT, 4], [0, 2, LEFT_OUT, 0]]), features)
    assert kept.tolist() == [[0, 1, 1, 2], [0, 1, 1, 0]]


def test_working_in_blocks_changes_no_bit(monkeypatch):
    features = torch.randn(50, 4, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(50) % 8 - 1
    whole = Clusters.of(features, labels, 0.2, 1.5)
    monkeypatch.setattr('mmvi2clr.clustering.clusters._ROWS_AT_ONCE', 3)
    in_blocks = Clusters.of(features, labels, 0.2, 1.5)
    torch.testing.assert_close(vars(in_blocks), vars(whole), rtol=0, atol=0)
