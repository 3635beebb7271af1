import numpy as np
import pytest
import torch

from mmvi2clr.clustering import finch, first_neighbors, kmeans, merge_to_k, screen, search
from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.utils.errors import InputError

from . import reference
from .reference import KINDS, METRICS, make_features


@pytest.mark.parametrize('metric', METRICS)
@pytest.mark.parametrize('kind', KINDS)
def test_equals_brute_force(kind, metric, either_product):
    features = make_features(kind, 1601 if kind == 'copies' else 1101)
    assert first_neighbors(features, metric).tolist() == reference.neighbors(features, metric)


@pytest.mark.parametrize(('tile', 'block'), [(128, 16), (32, 32), (32, 64)])
@pytest.mark.parametrize('kind', KINDS)
def test_tiling_changes_nothing(kind, tile, block, small_tiles):
    small_tiles(tile, block)
    features = make_features(kind, 513, seed=1)
    assert first_neighbors(features).tolist() == reference.neighbors(features, 'cosine')


@pytest.mark.parametrize('width', [1, 2, 5, 64])
def test_screen_keeps_the_true_neighbor_even_with_one_point_a_block(width, either_product):
    points = make_features('noise', 1000, width).double()
    ids = torch.arange(len(points))
    flags = screen.screen(points, ids, 1, Ranks())
    assert flags[reference.neighbors(points, 'euclidean'), ids].all()
    assert flags.float().mean() < 0.05


def test_lowest_index_wins_a_tie(small_tiles):
    small_tiles(64, 16)
    grid = torch.cartesian_prod(*[torch.arange(8)] * 3)
    features = grid[torch.randint(512, (700,), generator=torch.Generator().manual_seed(0))]
    expected = reference.neighbors(features, 'euclidean')
    assert first_neighbors(features, 'euclidean').tolist() == expected


@pytest.mark.parametrize('kind', ['noise', 'collapsed', 'clumps', 'copies'])
def test_float64_work_stays_far_below_all_pairs(kind, monkeypatch):
    products, exact = [], []
    offer, pair_distances = search.Nearest.offer, search.pair_distances

    def counting_offer(self, rows, keys, columns, own):
        products.append(len(rows) * len(columns))
        offer(self, rows, keys, columns, own)

    def counting_distances(left, rows, *others):
        exact.append(len(rows))
        return pair_distances(left, rows, *others)

    monkeypatch.setattr(search.Nearest, 'offer', counting_offer)
    monkeypatch.setattr(search, 'pair_distances', counting_distances)
    count = 9000
    first_neighbors(make_features(kind, count))
    assert sum(products) < count**2 / 10
    assert sum(exact) < 5 * count


def test_callers_precision_settings_change_nothing(either_product):
    features = make_features('flat', 1500)
    expected, before = finch(features), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision('medium')
    try:
        with torch.autocast('cpu', torch.float16):
            assert torch.equal(finch(features), expected)
    finally:
        torch.set_float32_matmul_precision(before)


@pytest.mark.parametrize(
    ('features', 'expected'),
    [
        (np.zeros((0, 2)), []),
        ([[1, 2]], [0]),
        ([[1, 0], [-1, 0]], [1, 0]),
        ([[0, 0], [0, 0], [0, 0]], [1, 0, 0]),
        ([[1, 2], [3, 6], [0, 1], [5, 10]], [1, 0, 0, 0]),
        ([[0, 0], [1, 0]], [1, 0]),
        ([[1, 0], [0, 0], [-1, 0], [1, 1], [0, 0]], [3, 0, 1, 0, 0]),
        ([[0, 1], [0, 0], [1, 0]], [1, 0, 0]),
    ],
)
def test_tiny_inputs_copies_and_zero_vectors(features, expected):
    assert first_neighbors(features).tolist() == expected


@pytest.mark.parametrize('metric', METRICS)
def test_takes_any_real_matrix_and_leaves_it_alone(metric):
    features = (make_features('noise', 600) * 20).round().double()
    untouched, expected = features.clone(), finch(features, metric)
    backwards = features.numpy()[::-1].copy()[::-1]
    tracked = features.float().requires_grad_()
    scaled = [features * 2.0**200, features * 2.0**-200]
    for same in [backwards, tracked, features.half(), features.long(), *scaled]:
        assert torch.equal(finch(same, metric), expected)
    merge_to_k(features, expected, 500, metric)
    kmeans(features, 3, metric)
    assert torch.equal(features, untouched)


@pytest.mark.parametrize(
    'cluster',
    [
        first_neighbors,
        finch,
        lambda features, metric: kmeans(features, 1, metric),
        lambda features, metric: merge_to_k(features, [[0, 0]], 1, metric),
    ],
)
@pytest.mark.parametrize(
    ('features', 'metric', 'message'),
    [
        ([[1, 0], [np.nan, 1]], 'cosine', 'non-finite.*first in row 1'),
        ([[-np.inf, 0], [1, 1]], 'euclidean', 'non-finite.*first in row 0'),
        ([[1e200, 0], [1, 1]], 'euclidean', 'rescale'),
        ([1, 2], 'cosine', 'N x D'),
        ([[], []], 'cosine', 'N x D'),
        ([[1], [2]], 'l1', "'l1' is unknown"),
    ],
)
def test_refuses_bad_input_by_name(cluster, features, metric, message):
    with pytest.raises(InputError, match=message):
        cluster(features, metric)
