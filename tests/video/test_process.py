"""The decoder process. Its jobs here stand in for decoders that hang, crash or take long."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.video.process import run
from tests.video import jobs
from tests.video.numbered import draw, encode, numbers

linux_only = pytest.mark.skipif(sys.platform != 'linux', reason='reads /proc')


@pytest.fixture
def still(tmp_path):
    Image.fromarray(draw(5, 64, 64)).save(tmp_path / 'a.png')
    return str(tmp_path / 'a.png')


def decoder(path):
    return run(jobs.process_id, path, timeout=60)


def test_a_hang_names_the_file_and_ends_the_decoder(still):
    stuck = decoder(still)
    os.kill(stuck, signal.SIGSTOP)
    with pytest.raises(UnreadableVideo, match=r'a\.png: the decoder hung'):
        ClipReader(ClipSpec(1, 1, 8), timeout=0.2).read(still, 0)
    with pytest.raises(ProcessLookupError):
        os.kill(stuck, 0)
    assert numbers(read_frames(still, [0])) == [5]


def test_a_crash_names_the_file(still):
    with pytest.raises(UnreadableVideo, match=r'a\.png: the decoder crashed'):
        run(jobs.crash, still, timeout=60)
    assert numbers(read_frames(still, [0])) == [5]


def test_a_decoder_that_died_idle_costs_no_video(still):
    first = decoder(still)
    assert decoder(still) == first
    os.kill(first, signal.SIGKILL)
    assert numbers(read_frames(still, [0])) == [5]


def test_a_long_job_that_makes_progress_is_not_a_hang(still):
    decoder(still)
    run(jobs.plod, still, 1.5, timeout=1)


def test_an_interrupted_read_leaves_no_reply_for_the_next(still, request):
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    with pytest.raises(KeyboardInterrupt):
        run(jobs.interrupt_parent, still, timeout=60)
    assert numbers(read_frames(still, [0])) == [5]


def test_loader_workers_have_their_own_decoders(still):
    from torch.utils.data import DataLoader

    ours = decoder(still)
    loader = DataLoader(
        [still] * 4, num_workers=2, batch_size=None, collate_fn=decoder, timeout=60,
        multiprocessing_context='fork',
    )  # fmt: skip
    assert len({ours, *loader}) == 3
    assert decoder(still) == ours


@linux_only
def test_a_hung_decoder_dies_with_its_parent(still):
    script = (
        'from mmvi2clr.video.process import run; from tests.video import jobs;'
        f'print(run(jobs.process_id, {still!r}, timeout=60), flush=True);'
        f'run(jobs.kill_parent_and_hang, {still!r}, timeout=60)'
    )
    parent = python(script)
    assert parent.returncode == -signal.SIGKILL
    for _ in range(1000):
        try:
            if 'zombie' in Path(f'/proc/{int(parent.stdout)}/status').read_text():
                return
        except (FileNotFoundError, ProcessLookupError):
            return
        time.sleep(0.01)
    pytest.fail('the decoder outlived its parent')


def test_the_caller_imports_nothing_heavy(real_data):
    path = str(next((real_data / 'ucf10').rglob('*.mp4')))
    script = (
        'import sys; from mmvi2clr.datasets import read_frames; from tests.video import jobs;'
        'from mmvi2clr.video.process import run;'
        f'read_frames({path!r}, [9]);'
        f'print(jobs.heavy_modules(None), run(jobs.heavy_modules, {path!r}, timeout=60))'
    )
    assert python(script).stdout == "[] ['av']\n"


@linux_only
@pytest.mark.parametrize('name', ['long.mp4', 'long.avi'])
def test_a_long_video_costs_the_memory_of_one_clip(name, tmp_path):
    """Its frames would take 276 MB in RGB."""
    blank = np.zeros((240, 320, 3), np.uint8)
    options = {'codec': 'mpeg4', 'bf': '1'} if 'avi' in name else {'preset': 'ultrafast'}
    path = encode(
        tmp_path / name, length=1200, size=(320, 240), picture=lambda *_: blank, **options
    )
    status = Path(f'/proc/{decoder(encode(tmp_path / "short.mkv", length=2))}/status')
    status.with_name('clear_refs').write_text('5')

    def peak_mb():
        return int(status.read_text().split('VmHWM:')[1].split()[0]) / 1000

    before = peak_mb()
    ClipReader(ClipSpec(8, 100, 32)).read(path, None)
    assert peak_mb() - before < 90


def python(script):
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, '-c', script], cwd=root, capture_output=True, text=True)
