import pytest
import torch

from mmvi2clr.clustering import finch, merge, merge_to_k
from mmvi2clr.utils.errors import InputError

from . import reference
from .reference import KINDS, METRICS, make_features


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('kind', KINDS)
def test_equals_merging_one_pair_at_a_time(kind, metric):
    features = make_features(kind, 90)
    partitions = finch(features, metric)
    for k in (1, 2, 7, int(partitions[0].max()) + 1, 60, 90):
        starts = [torch.arange(90), *(level for level in partitions if level.max() + 1 >= k)]
        expected = reference.merge_to_k(features, starts[-1].tolist(), k, metric)
        assert merge_to_k(features, partitions, k, metric).tolist() == expected, k


def test_lowest_pair_wins_a_tie():
    features = torch.cartesian_prod(torch.arange(6), torch.arange(6))
    for k in (30, 17, 5):
        expected = reference.merge_to_k(features, range(36), k, 'euclidean')
        assert merge_to_k(features, [[0] * 36], k, 'euclidean').tolist() == expected


def test_zero_means_are_at_a_right_angle_to_all():
    features = make_features('noise', 12, 3)
    features[[2, 7]] = 0
    for k in range(2, 12):
        expected = reference.merge_to_k(features, range(12), k, 'cosine')
        assert merge_to_k(features, [[0] * 12], k).tolist() == expected


@pytest.mark.parametrize('k', [0, 4, 1.5])
def test_refuses_an_impossible_k(k):
    with pytest.raises(InputError, match=f'k={k} clusters of 3 points'):
        merge_to_k(torch.eye(3), [[0, 0, 0]], k)


def test_refuses_partitions_of_other_features():
    with pytest.raises(InputError, match='levels x 3'):
        merge_to_k(torch.eye(3), [[0, 0]], 1)


@pytest.mark.parametrize('others', [0, 30])
@pytest.mark.parametrize('copied', [0.0, 1.0])
def test_copies_merge_without_a_search_for_each(copied, others, monkeypatch):
    features = torch.cat([torch.full((60, 4), copied), make_features('noise', others, 4)])
    searches, nearest = [], merge._Means.nearest
    monkeypatch.setattr(merge._Means, 'nearest', lambda *call: searches.append(1) or nearest(*call))
    for k in (50, 40):
        expected = reference.merge_to_k(features, range(len(features)), k, 'cosine')
        assert merge_to_k(features, [[0] * len(features)], k).tolist() == expected
    assert not searches or (others and not copied)
