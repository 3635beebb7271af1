import multiprocessing
from datetime import timedelta

import mmengine.dist  # noqa: F401  (Imported once, before the forks.)
import pytest
import torch

from mmvi2clr.clustering import finch, first_neighbors
from mmvi2clr.utils.errors import InputError

from .reference import make_features

CASES = [('noise', 700), ('clumps', 700), ('copies', 400), ('noise', 70), ('noise', 5)]


def cluster_all(distributed):
    """The results for every case, and the number of screen tiles that this process computed."""
    tiles, mm = [], torch.mm
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, 'mm', lambda *args, out: tiles.append(mm(*args, out=out).shape))
        results = [
            function(make_features(*case), distributed=distributed).tolist()
            for case in CASES
            for function in (first_neighbors, finch)
        ]
    return results, len(tiles)


def run_rank(rank, size, folder):
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
    torch.distributed.init_process_group(
        'gloo', f'file://{folder}/store', timedelta(seconds=60), size, rank
    )
    if rank == 0:
        finch(make_features('noise', 200))  # Without `distributed` it waits for nobody.
    with pytest.raises(InputError, match='ranks hold different features'):
        finch(make_features('noise', 50).roll(rank // (size - 1), 0), distributed=True)
    torch.save(cluster_all(distributed=True), folder / f'{rank}.pt')
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize('size', [2, 3])
def test_ranks_share_the_search_and_agree_with_one_process(
    size, small_tiles, tmp_path, monkeypatch
):
    small_tiles(64, 16)
    monkeypatch.setattr('mmvi2clr.clustering.screen._TILES_BETWEEN_MEETINGS', 1)
    monkeypatch.setattr('mmvi2clr.clustering.search._BLOCKS_BETWEEN_MEETINGS', 5)
    fork = multiprocessing.get_context('fork')
    ranks = [
        fork.Process(target=run_rank, args=(rank, size, tmp_path), daemon=True)
        for rank in range(size)
    ]
    for process in ranks:
        process.start()
    expected, all_tiles = cluster_all(distributed=False)
    for process in ranks:
        process.join(90)
    assert [process.exitcode for process in ranks] == [0] * size
    for rank in range(size):
        results, tiles = torch.load(tmp_path / f'{rank}.pt')
        assert results == expected
        assert tiles < 1.2 * all_tiles / size


def test_without_a_process_group_one_process_does_it_all():
    features = make_features('noise', 600)
    assert torch.equal(finch(features, distributed=True), finch(features))
