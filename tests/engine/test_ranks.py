import shutil

import numpy as np
import pytest
import torch
from mmengine import dist
from mmengine.hooks import Hook

from mmvi2clr.engine.hooks import clustering as clustering_hook
from mmvi2clr.engine.ranks import start_ranks
from mmvi2clr.models import bank
from mmvi2clr.utils.gather import gather_rows
from tests.runs import load, log_of, micro_config, on_ranks, train

RANKS = {'launcher': 'pytorch', 'train_dataloader.batch_size': 2}


def gather_uneven_shares():
    index = torch.tensor([[4, 0, 2], [], [1, 3, 0, 6]][start_ranks('pytorch')], dtype=torch.long)
    return gather_rows(index, 10.0 * index[:, None], index % 2 == 0)


def test_gather_keeps_each_row_once_whatever_is_padded_or_missing(tmp_path):
    for index, values, even in on_ranks(3, tmp_path, gather_uneven_shares):
        assert index.tolist() == [0, 1, 2, 3, 4, 6]
        assert values[:, 0].tolist() == [0, 10, 20, 30, 40, 60]
        assert even.tolist() == [True, False, True, False, True, True]


class Witness(Hook):
    """Records what the model holds as each epoch starts, and each row that this rank writes."""

    def __init__(self):
        self.epochs, self.written = [], {}

    def before_train(self, runner):
        own = runner.model.module.bank
        write = own.write

        def recording_write(index, *args, **options):
            write(index, *args, **options)
            self.written.update(zip(index.tolist(), own.rows['joint'][index], strict=True))

        own.write = recording_write

    def before_train_epoch(self, runner):
        model = runner.model.module
        self.epochs.append((vars(model.clusters), model.bank.rows['joint'].clone(), self.written))
        self.written = {}


def train_on_rank(videos, folder, options, val_videos=None):
    work_dir = folder / f'work_{start_ranks("pytorch")}'  # nothing is shared
    bank._ROWS_AT_ONCE = 5  # in this rank's process, so that the exchange takes three rounds
    witness = Witness()
    runner = train(micro_config(videos, work_dir, {**RANKS, **options}, val_videos), [witness])
    return witness.epochs, runner.model.module.state_dict(), runner.iter


@pytest.mark.parametrize('world_size', [2, 3])
@pytest.mark.parametrize('source', ['bank', 'pass'])
def test_ranks_gather_each_video_once_and_agree(videos, tmp_path, world_size, source):
    options = {'default_hooks.clustering': dict(source=source, warmup=0), 'train_cfg.max_epochs': 2}
    results = on_ranks(world_size, tmp_path, train_on_rank, videos, tmp_path, options)
    for epoch in range(2):
        clusters, rows, written = zip(*(epochs[epoch] for epochs, _, _ in results), strict=True)
        for rank in range(world_size):
            torch.testing.assert_close(clusters[rank], clusters[0], rtol=0, atol=0)
            assert torch.equal(rows[rank], rows[0])
        for video, row in enumerate(rows[0]):
            writers = [own[video] for own in written if video in own]
            if writers or source == 'pass' or epoch == 0:
                assert sum(torch.equal(row, each) for each in writers) == 1
        with np.load(tmp_path / f'work_0/clusters/epoch_{epoch + 1}.npz') as file:
            assert len(set(file['paths'])) == len(file['paths']) == 13
            assert file['labels'].tolist() == clusters[0]['labels'].tolist()
    torch.testing.assert_close(results[0][1], results[-1][1], rtol=0, atol=0)


def test_resume_on_other_ranks_that_cannot_see_the_checkpoint(videos, finished_run, tmp_path):
    shutil.copytree(finished_run.work_dir, tmp_path / 'work_0')
    options = {'resume': True, 'train_cfg.max_epochs': 4}
    results = on_ranks(3, tmp_path, train_on_rank, videos, tmp_path, options, videos)
    saved = load(tmp_path / 'work_0/epoch_3.pth')['mmvi2clr']['bank']['joint']
    for epochs, _, iterations in results:
        assert len(epochs) == 1 and iterations == 4 * 2
        assert torch.equal(epochs[0][1], saved)


def test_losses_of_weight_zero_work_under_ddp(videos, tmp_path):
    options = {
        'model.losses.center.weight': 0,
        'model.losses.image.weight': 0,
        'model.losses.cross.weight': 0,
        'optim_wrapper.optimizer.weight_decay': 0,
        'optim_wrapper.accumulative_counts': 3,
    }
    on_ranks(2, tmp_path, train_on_rank, videos, tmp_path, options)
    first, last = (load(tmp_path / f'work_0/epoch_{epoch}.pth')['state_dict'] for epoch in (1, 3))
    assert torch.equal(first['image_backbone.conv1.weight'], last['image_backbone.conv1.weight'])
    assert not torch.equal(first['video_head.layers.0.weight'], last['video_head.layers.0.weight'])


def test_two_ranks_finish_and_name_exactly_the_broken_files(videos, tmp_path):
    good = sorted(videos.glob('*/*.mp4'))
    paths = [shutil.copy(good[number % 13], tmp_path / f'{number}.mp4') for number in range(80)]
    broken = [paths[number] for number in (0, 17, 18, 79)]
    broken[0].write_bytes(b'')
    broken[1].write_bytes(good[0].read_bytes()[: good[0].stat().st_size // 2])
    broken[2].unlink()
    broken[3].write_text('<html>404</html>')
    listed = tmp_path / 'list.txt'
    listed.write_text(''.join(f'{path.name} 0\n' for path in paths))
    options = {
        'train_dataloader.batch_size': 8,
        'train_cfg.max_epochs': 2,
    }
    on_ranks(2, tmp_path, train_on_rank, listed, tmp_path, options)

    work_dir = tmp_path / 'work_0'
    lines = (work_dir / 'skipped_videos.tsv').read_text().splitlines()
    assert sorted(line.split('\t')[0] for line in lines) == sorted(map(str, broken))
    assert [log_of(work_dir).count(f'Skipping {path}:') for path in paths] == [
        p in broken for p in paths
    ]
    clustered = np.load(work_dir / 'clusters/epoch_2.npz')['paths']
    assert clustered.tolist() == [str(path) for path in paths if path not in broken]
    assert not load(work_dir / 'epoch_2.pth')['mmvi2clr']['bank']['joint'][[0, 17, 18, 79]].any()


def fail_on_rank_one(videos, folder):
    def finch(*args, **options):
        if dist.get_rank() == 1:
            raise MemoryError('no room for the tiles')
        dist.barrier()

    clustering_hook.finch = finch
    train_on_rank(videos, folder, {})


def test_an_error_in_clustering_ends_every_rank_with_the_cause(videos, tmp_path):
    for errors in on_ranks(2, tmp_path, fail_on_rank_one, videos, tmp_path, must_succeed=False):
        assert 'no room for the tiles' in errors


def train_on_own_list(folder):
    train_on_rank(folder / f'list_{start_ranks("pytorch")}.txt', folder, {})


def test_machines_with_different_lists_are_refused(videos, tmp_path):
    paths = sorted(map(str, videos.glob('*/*.mp4')))
    (tmp_path / 'list_0.txt').write_text('\n'.join(paths))
    (tmp_path / 'list_1.txt').write_text('\n'.join(reversed(paths)))
    for errors in on_ranks(2, tmp_path, train_on_own_list, tmp_path, must_succeed=False):
        assert 'rank 1 finds other videos there than rank 0' in errors


def test_held_clusters_stay_and_agree_on_all_ranks(videos, tmp_path):
    options = {'default_hooks.clustering': dict(warmup=0, until=0.34)}
    first, second = (
        epochs for epochs, _, _ in on_ranks(2, tmp_path, train_on_rank, videos, tmp_path, options)
    )
    torch.testing.assert_close(
        [each[0] for each in first], [each[0] for each in second], rtol=0, atol=0
    )
    last_found, held = first[1][0], first[2][0]
    assert held['labels'].equal(last_found['labels'])
    assert not held['centers'].equal(last_found['centers'])
