import os
import subprocess
import sys

import pytest

from mmvi2clr.apis import Videos, prepare
from mmvi2clr.cli import main
from mmvi2clr.collection.shares import launched_rank
from mmvi2clr.datasets import read_frames
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.identity import content_hash
from mmvi2clr.video.writing import preparation_cost
from tests.video.numbered import draw, encode, numbers
from tests.video.test_as_shown import noise


def showing(path, number, length=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    return encode(path, length=length, picture=lambda _, *size: draw(number, *size))


@pytest.fixture
def source(tmp_path):
    for number in range(5):
        showing(tmp_path / 'source' / 'ab'[number % 2] / f'{number}.mp4', number)
    (tmp_path / 'source/a/empty.mp4').touch()
    return tmp_path / 'source'


def set_array(monkeypatch, **values):
    for name, value in values.items():
        monkeypatch.setenv(f'SLURM_ARRAY_TASK_{name}', str(value))


def test_the_last_task_of_an_array_writes_the_whole_list(source, tmp_path, monkeypatch, capsys):
    prepare(Videos(source, window=0.6), tmp_path / 'alone')
    out = tmp_path / 'shared'
    for task, copies in ((3, 2), (1, 3), (2, 5)):
        assert not (out / 'videos.txt').exists()
        set_array(monkeypatch, ID=task, MIN=1, COUNT=3)
        assert main(['prepare', str(source), str(out), '--window', '0.6']) == 0
        assert len(list(out.glob('videos/*/*.mp4'))) == copies
    assert 'last of the 2 other ranks' in capsys.readouterr().out
    for name in ('videos.txt', 'videos.bad.tsv'):
        assert (out / name).read_text() == (tmp_path / 'alone' / name).read_text() != ''


def test_ranks_that_run_at_once_end_with_the_whole_list(source, tmp_path):
    command = [sys.executable, '-m', 'mmvi2clr', 'prepare', source, tmp_path / 'out']
    launched = [os.environ | {'RANK': rank, 'WORLD_SIZE': '2'} for rank in '01']
    ranks = [subprocess.Popen(command, env=environment) for environment in launched]
    assert [each.wait() for each in ranks] == [0, 0]
    copies = Videos(tmp_path / 'out/videos.txt').read().addresses()
    assert [numbers(read_frames(each, [0]))[0] for each in copies] == [0, 2, 4, 1, 3]


def test_shares_of_another_list_do_not_count(source, tmp_path):
    prepare(source, tmp_path / 'out', rank=0, ranks=2)
    showing(source / 'a/00.mp4', 9)
    assert prepare(source, tmp_path / 'out', rank=1, ranks=2).ranks_left == 1
    assert prepare(source, tmp_path / 'out', rank=0, ranks=2).good == 6


def test_launchers_nest_and_an_array_with_gaps_is_refused(monkeypatch):
    monkeypatch.setenv('SLURM_PROCID', '0')  # as in any batch script
    assert launched_rank() == (0, 1)
    set_array(monkeypatch, ID=20, MIN=10, STEP=5, COUNT=4)
    monkeypatch.setenv('SLURM_STEP_NUM_TASKS', '2')
    assert launched_rank() == (4, 8)
    set_array(monkeypatch, STEP=1)
    with pytest.raises(InputError, match='gaps'):
        launched_rank()


def test_a_copy_follows_a_video_that_is_renamed_over_its_original(source, tmp_path):
    for path in source.glob('a/*.mp4'):
        os.utime(path, (5000, 5000))
    prepare(source, tmp_path / 'out')
    (source / 'a/4.mp4').replace(source / 'a/2.mp4')
    prepare(source, tmp_path / 'out')
    copy = tmp_path / 'out/videos/a/2.mp4'
    assert numbers(read_frames(copy, [0])) == [4]
    assert content_hash(str(copy)) == content_hash(str(source / 'a/2.mp4'))


def test_the_estimate_of_disk_space_is_near_the_truth(tmp_path):
    (tmp_path / 'v').mkdir()
    paths = [encode(tmp_path / f'v/{number}.mp4', length=110, picture=noise) for number in range(3)]
    cost = preparation_cost(paths)
    prepare(tmp_path / 'v', tmp_path / 'out')
    written = sum(path.stat().st_size for path in tmp_path.glob('out/videos/*.mp4'))
    assert cost.bytes == pytest.approx(written, rel=0.3) and cost.cpu_seconds > 0
