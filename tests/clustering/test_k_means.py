import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from mmvi2clr.clustering import k_means, kmeans
from mmvi2clr.utils.errors import InputError

from . import reference
from .reference import METRICS, make_features


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('k', [8, 100])
def test_ends_with_each_point_nearest_its_own_mean(k, metric, monkeypatch):
    monkeypatch.setattr(k_means, '_CENTRES_AT_ONCE', 32)
    features = make_features('noise', 500, 6)
    labels = kmeans(features, k, metric, iterations=200).numpy()
    points = torch.nn.functional.normalize(features) if metric == 'cosine' else features
    assert np.array_equal(cdist(points, reference.means(points, labels), metric).argmin(1), labels)


@pytest.mark.parametrize('metric', METRICS)
def test_recovers_separate_blobs(metric):
    truth = torch.arange(600) % 12
    features = make_features('noise', 12, seed=1)[truth] + 0.01 * make_features('noise', 600)
    assert adjusted_rand_score(kmeans(features, 12, metric), truth) == 1


@pytest.mark.parametrize('k', [1, 30, 60])
@pytest.mark.parametrize('features', [make_features('copies', 60), torch.zeros(60, 2)])
def test_no_cluster_is_empty(features, k):
    assert kmeans(features, k).unique().tolist() == list(range(k))


def test_only_the_seed_decides():
    features, state = make_features('noise', 200), torch.get_rng_state()
    labels = kmeans(features, 9, seed=3)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(kmeans(features, 9, seed=3), labels)
    assert not torch.equal(kmeans(features, 9, seed=4), labels)


def test_refuses_impossible_settings():
    with pytest.raises(InputError, match='k=4 clusters of 3 points'):
        kmeans(torch.eye(3), 4)
    with pytest.raises(InputError, match='iterations=0'):
        kmeans(torch.eye(3), 2, iterations=0)
