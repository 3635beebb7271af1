import pytest
import torch

from mmvi2clr.clustering import finch, first_neighbors, kmeans, merge_to_k
from mmvi2clr.clustering.space import Space, cluster_sums

from . import reference
from .reference import KINDS, METRICS, make_features

pytestmark = pytest.mark.gpu


def assert_same_on_both(function, features, *args):
    on_gpu = function(features.cuda(), *args)
    assert on_gpu.is_cuda
    assert torch.equal(on_gpu.cpu(), function(features, *args))


def test_arithmetic_has_the_same_bits():
    features, labels = make_features('scales', 5000, 77), torch.arange(5000) % 7
    assert_same_on_both(lambda x: Space.of(x, 'cosine').points, features)
    assert_same_on_both(lambda x: cluster_sums(x, labels.to(x.device), 7), features.double() / 3)


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('kind', KINDS)
def test_equals_the_cpu_with_small_tiles(kind, metric, small_tiles, either_product):
    small_tiles(512, 64)
    features = make_features(kind, 1501)
    found = first_neighbors(features.cuda(), metric)
    assert found.tolist() == reference.neighbors(features, metric)
    assert_same_on_both(finch, features, metric)


@pytest.mark.parametrize('kind', ['noise', 'collapsed', 'clumps'])
def test_equals_the_cpu_with_full_tiles_under_autocast(kind):
    features = make_features(kind, 40_001, 128)
    with torch.autocast('cuda'):
        assert_same_on_both(first_neighbors, features)
        assert_same_on_both(finch, features)


@pytest.mark.parametrize('metric', METRICS)
def test_exactly_k_clusters_equal_the_cpu(metric):
    features = make_features('copies', 900)
    features[[5, 50]] = 0
    assert_same_on_both(finch, features, metric)
    assert_same_on_both(merge_to_k, features, finch(features, metric), 20, metric)
    assert_same_on_both(kmeans, features, 20, metric)
