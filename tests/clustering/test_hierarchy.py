import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from mmvi2clr.clustering import finch, level_of, merge_to_k
from mmvi2clr.clustering.links import longest_link, short_links
from mmvi2clr.clustering.neighbors import neighbors_in
from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.space import Space
from mmvi2clr.utils.errors import InputError

from . import reference
from .reference import KINDS, METRICS, make_features


@pytest.mark.parametrize(
    ('name', 'nmi'),
    [('gestalt', 84.70), ('aggregation', 98.23), ('mice_protein', 51.47), ('ucf101_vgg16', 86.54)],
)
def test_matches_the_authors_results(name, nmi, real_data):
    data = np.load(real_data / 'finch' / f'{name}.npz')
    features, metric, classes = data['features'], str(data['metric']), data['classes']
    partitions = finch(features, metric)
    assert len(partitions) == len(data['partitions'])
    # Rounding settles the many ties among aggregation's means, here as in the authors' code.
    for level in range(1 if name == 'aggregation' else len(partitions)):
        assert adjusted_rand_score(partitions[level], data['partitions'][level]) == 1
    labels = merge_to_k(features, partitions, len(set(classes)), metric)
    assert adjusted_rand_score(labels, data['at_true_k']) == 1
    assert 100 * normalized_mutual_info_score(classes, labels) == pytest.approx(nmi, abs=0.005)


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('kind', KINDS)
def test_equals_the_dense_algorithm(kind, metric):
    features = make_features(kind, 600)
    assert finch(features, metric).tolist() == reference.finch(features, metric)


@pytest.mark.parametrize('metric', METRICS)
def test_equals_the_dense_algorithm_on_small_sets(metric):
    for seed in range(60):
        features = make_features('noise', 2 + seed, 2 + seed % 3, seed)
        if seed % 5 == 0:
            features[1::7] = 0
        assert finch(features, metric).tolist() == reference.finch(features, metric), seed


def test_longest_link_can_join_two_points_of_a_large_hub():
    spokes = torch.nn.functional.normalize(make_features('noise', 2300, 96))
    features = torch.cat([torch.zeros(1, 96), spokes]).double()
    space = Space.of(features, 'euclidean')
    neighbors, distances = neighbors_in(space, Ranks())
    assert (neighbors == 0).sum() > 2200
    # Without the doubling, which would outweigh every other link.
    expected = float(torch.pdist(features[neighbors == 0]).max()) ** 2
    assert longest_link(space, neighbors, distances, 1) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(('cut', 'links'), [(1.3, [[2, 1]]), (1.6, [[2, 1], [2, 0]])])
def test_shared_neighbor_bridges_a_mutual_link_that_was_cut(cut, links):
    space = Space.of(torch.tensor([[0, 0], [1, 0], [1, 1.1]]), 'euclidean')
    ends = short_links(space, *neighbors_in(space, Ranks()), 4, cut**2)
    assert torch.stack(ends, 1).tolist() == links


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('value', [0.0, 1.0])
@pytest.mark.parametrize('count', [0, 1, 2, 3, 100_000])
def test_identical_rows_are_one_cluster(count, value, metric):
    partitions = finch(torch.full((count, 4), value), metric)
    assert partitions.dtype == torch.int64
    assert partitions.tolist() == [[0] * count]


def test_a_missing_level_gives_the_coarsest():
    partitions = torch.tensor([[0, 1, 2], [0, 0, 1]])
    assert [level_of(partitions, level).tolist() for level in (0, 1, 9)] == [
        [0, 1, 2],
        [0, 0, 1],
        [0, 0, 1],
    ]
    with pytest.raises(InputError, match='level -1'):
        level_of(partitions, -1)
