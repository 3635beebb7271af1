import json
import multiprocessing
import os
from datetime import timedelta
from pathlib import Path

import torch

from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.video import durations
from tests.video.numbered import encode

CLIP = {'clip_len': 1, 'frame_interval': 1, 'size': 8}
RANKS = 3


def build_on_rank(rank, folder):
    os.environ['MMVI2CLR_CACHE'] = str(folder / f'cache_{rank}')  # as on separate machines
    torch.distributed.init_process_group(
        'gloo', f'file://{folder}/store', timedelta(seconds=120), RANKS, rank
    )
    measured = []
    duration_of = durations.duration_of
    durations.duration_of = lambda path: measured.append(Path(path).name) or duration_of(path)
    durations._FILES_PER_ROUND = 2
    names = VideoClips(folder / 'videos', CLIP, window=1).videos.names()
    count = len(measured)
    assert VideoClips(folder / 'videos', CLIP, window=1).videos.names() == names
    assert measured[count:] in ([], ['broken.mp4'])  # The rest is in the cache.
    (folder / f'{rank}.json').write_text(json.dumps([names, measured[:count]]))
    torch.distributed.destroy_process_group()


def test_ranks_share_the_measuring_and_get_the_same_windows(tmp_path):
    (tmp_path / 'videos').mkdir()
    for number in range(6):
        encode(tmp_path / f'videos/{number}.mp4', length=25 + 10 * number, preset='ultrafast')
    (tmp_path / 'videos/broken.mp4').touch()
    fork = multiprocessing.get_context('fork')
    ranks = [fork.Process(target=build_on_rank, args=(rank, tmp_path)) for rank in range(RANKS)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert [process.exitcode for process in ranks] == [0] * RANKS

    expected = VideoClips(tmp_path / 'videos', CLIP, window=1).videos.names()
    results = [json.loads((tmp_path / f'{rank}.json').read_text()) for rank in range(RANKS)]
    assert [names for names, _ in results] == [expected] * RANKS
    assert [len(measured) for _, measured in results] == [3, 2, 2]
    all_measured = [name for _, measured in results for name in measured]
    assert sorted(all_measured) == sorted(os.listdir(tmp_path / 'videos'))
