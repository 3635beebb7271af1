"""Segments, windows and sampling by time."""

import os
import random
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.cli import main
from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.fixed_views import _decode_once, group_by_file, read_fixed_views
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.cache import cache_folder
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video import frame_index
from mmvi2clr.video.base import LONG_VIDEO
from mmvi2clr.video.decoders import open_with_pyav, run_job
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.process import Request, run
from mmvi2clr.video.pyav_counted import CountedVideo
from mmvi2clr.video.pyav_indexed import IndexedVideo
from mmvi2clr.video.pyav_reader import PyAVVideo
from mmvi2clr.video.segments import Segment
from mmvi2clr.video.writing import write_video
from tests.video import jobs
from tests.video.numbered import damage, draw, encode, numbers
from tests.video.test_frames import B_FRAMES, FORMATS, uneven

WHOLE = {'area': (1, 1), 'aspect': (1, 1)}
SQUARE = {'size': (64, 64)}
LATE_AND_UNEVEN = {'time_of': lambda number: uneven(number) + 900, **B_FRAMES}
TIMED = FORMATS | {'late_uneven.ts': LATE_AND_UNEVEN, 'late_uneven.mkv': LATE_AND_UNEVEN}


def frames_in(address, count):
    with pytest.raises(InputError, match=f'no frame {count}'):
        read_frames(address, [count])
    return numbers(read_frames(address, range(count)))


@pytest.mark.parametrize('name', TIMED)
def test_a_segment_has_exactly_the_frames_inside_its_bounds(name, tmp_path):
    path, time_of = encode(tmp_path / name, **TIMED[name]), TIMED[name].get('time_of', int)
    times, rng = [(time_of(n) - time_of(0)) / 25 for n in range(100)], random.Random(0)
    bounds = [(0, 0.5), (times[12], times[24]), (times[97], 99)]
    bounds += [(start := rng.uniform(0, times[-1] - 1), start + 3) for _ in range(3)]
    for start, end in bounds:
        address = f'{path}#t={start:.6f},{end:.6f}'
        inside = [number for number, time in enumerate(times) if start <= time < end]
        assert frames_in(address, len(inside)) == inside


@pytest.mark.parametrize('fps', [None, 10, 40])
@pytest.mark.parametrize('cached', [False, True])
def test_clips_stay_inside_their_segment(fps, cached, tmp_path):
    path = encode(tmp_path / 'a.mkv', **LATE_AND_UNEVEN, **SQUARE)
    reader = ClipReader(ClipSpec(8, 2, 32, num_clips=30, fps=fps, **WHOLE), cache_gb=float(cached))
    address = f'{path}#t=0.7,1.5'
    reader.preload([address])
    shown = set(np.ravel(numbers(reader.read(address, 0))).tolist())
    assert {11} <= shown <= {n for n in range(100) if 0.7 <= uneven(n) / 25 < 1.5}


def test_a_segment_in_which_no_frame_begins_shows_the_held_one(tmp_path):
    path = encode(tmp_path / 'a.mp4', time_of=uneven)
    assert frames_in(f'{path}#t=2.5,3.5', 1) == [30]


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'a.ts'])
@pytest.mark.parametrize('fps', [25, 10])
def test_with_fps_a_pause_reads_as_if_its_frame_had_been_repeated(name, fps, tmp_path):
    def time_of(number):
        return number + 60 * (number > 20) + 15 * (number > 40)

    def on_show(tick):
        return max(number for number in range(60) if time_of(number) <= tick)

    path = encode(tmp_path / name, length=60, time_of=time_of)
    for start, end in [(2, 4), (1, 2), (0.4, 3.6), (4.2, 5.2), (3, 5)]:
        ticks = np.arange(round((end - start) * fps))
        address = f'{path}#t={start},{end}'
        _, frames = run(jobs.kind_and_frames, address, ticks, timeout=60, fps=fps)
        assert numbers(frames) == [on_show(round(25 * (start + t / fps), 3)) for t in ticks]


@pytest.mark.parametrize('rate', [15, 25, 30000 / 1001, 60, 'variable'])
def test_with_fps_motion_has_one_speed_at_any_frame_rate(rate, tmp_path):
    steps = np.random.default_rng(0).choice([1 / 50, 1 / 12], 200)
    times = np.cumsum([0, *steps]) if rate == 'variable' else np.arange(int(4 * rate)) / rate
    times = times[times < 4]
    frames = (draw(round(time * 50), 64, 64) for time in times)  # a clock
    timing = {'times': times} if rate == 'variable' else {'fps': rate}
    write_video(tmp_path / 'a.mp4', frames, **timing)
    (clock,) = numbers(ClipReader(ClipSpec(6, 5, 32, fps=10)).read(tmp_path / 'a.mp4', None))
    assert np.abs(np.array(clock) - (35 + 25 * np.arange(6))).max() <= 5


@pytest.mark.parametrize(
    'text, times',
    [
        ('video,start,end\na.mp4,0.5,1\na.mp4,2,\n', ['0.5,1', '2']),
        ('time_end;path;time_start\n1;a.mp4;0.5\n;a.mp4;2\n', ['0.5,1', '2']),
        ('video_id,start_timestamp,stop_timestamp\na,00:00:00.50,00:00:01.00\n', ['0.5,1']),
        ('Start Time (s)\tEnd Time (s)\tfile\n0:01\t0:02.5\ta.mp4\n', ['1,2.5']),
        ('a.mp4#t=0.5,1 run\na.mp4#t=npt:0:00:02 sit\na.mp4#t=,1 run\n', ['0.5,1', '2', '0,1']),
        ('video;start;end\na.mp4;0,5;00:00:01,250\n', ['0.5,1.25']),
        ('a.mp4#t=1,2\na.mp4#t=2,3\n', ['1,2', '2,3']),
        ('{"file_name": "a.mp4", "start_time": 0.5, "end_time": 1}\n', ['0.5,1']),
    ],
)
def test_tables_give_segments(text, times, tmp_path):
    encode(tmp_path / 'a.mp4')
    (tmp_path / 'list.txt').write_text(text)
    assert Videos(tmp_path / 'list.txt').read().names() == [f'a.mp4#t={each}' for each in times]


@pytest.mark.parametrize(
    'row, cause',
    [
        ('2,1', 'not after the start'),
        ('4,5', 'past the end'),
        ('x,1', 'not a time'),
        ('-1,1', 'not a time'),
    ],
)
def test_impossible_times_are_refused_with_the_line(row, cause, tmp_path):
    encode(tmp_path / 'a.mp4')
    (tmp_path / 'list.csv').write_text(f'video,start,end\na.mp4,0,1\na.mp4,{row}\n')
    with pytest.raises(InputError, match=f'list.csv, line 3: .*{cause}'):
        Videos(tmp_path / 'list.csv').read()


def test_kinetics_cuts_untrimmed_downloads_and_no_others(tmp_path):
    files = {'a' * 11: 100, 'b' * 11: 25, f'{"c" * 11}_000002_000003': 100}
    (tmp_path / 'k').mkdir()
    for stem, length in files.items():
        encode(tmp_path / f'k/{stem}.mp4', length=length)
    rows = ''.join(f'yoga,{stem[:11]},2,3,train\n' for stem in files)
    (tmp_path / 'k.csv').write_text(f'label,youtube_id,time_start,time_end,split\n{rows}')
    command = ['lists', 'kinetics', tmp_path / 'k.csv', tmp_path, '--videos', tmp_path / 'k']
    assert main(list(map(str, command))) == 0
    expected = [f'k/{stem}.mp4' for stem in files]
    expected[0] += '#t=2,3'
    for name in ('k.csv', 'train.txt'):
        assert Videos(tmp_path / name).read().names() == expected


def test_windows_cover_each_file_and_share_its_source_and_label(tmp_path):
    for name, length in (('run/a.mp4', 112), ('sit/b.mkv', 30)):
        (tmp_path / name).parent.mkdir()
        encode(tmp_path / name, length=length)
    (tmp_path / 'sit/broken.mp4').touch()
    dataset = VideoClips(tmp_path, dict(clip_len=1, frame_interval=1, size=8), window=2, hop=1)
    times = [name.partition('#t=')[2] for name in dataset.videos.names()]
    assert times == ['0,2', '1,3', '2,4', '2.48,4.48', '0,1.2', '']
    assert dataset.sources.tolist() == [0, 0, 0, 0, 1, 2]
    assert dataset.videos.labels.tolist() == [0, 0, 0, 0, 1, 1]
    inside = Videos(f'{tmp_path}/run/a.mp4#t=1,3', window=1).read()
    assert inside.names() == ['a.mp4#t=1,2', 'a.mp4#t=2,3']


def swept(path, spec, **options):
    segments = list(map(Segment.at, Videos(path, **options).read().addresses()))
    (group,) = group_by_file(enumerate(segments))
    return segments, dict(read_fixed_views(group, {'inputs': spec}, 60))


@pytest.mark.parametrize('name', ['h264_uneven.mp4', 'h264.avi', 'mpeg2.ts'])
def test_a_sweep_gives_the_clips_of_single_reads_and_decodes_each_packet_once(
    name, tmp_path, monkeypatch
):
    path, spec = encode(tmp_path / name, **FORMATS[name]), ClipSpec(4, 3, 32, num_clips=2)
    segments, views = swept(path, spec, window=1, hop=0.3)
    for row, segment in enumerate(segments):
        assert np.array_equal(views[row]['inputs'], ClipReader(spec).read(segment.address, None))

    CountedVideo(path) if name == 'h264.avi' else IndexedVideo(path)
    video, fed, decode = open_with_pyav(path), [], PyAVVideo._decode
    spy = lambda self, packets: decode(self, (fed.append(p.pts) or p for p in packets))  # noqa: E731
    monkeypatch.setattr(PyAVVideo, '_decode', spy)
    rows = list(_decode_once(video, dict(enumerate(segments)), {'x': spec}))
    assert len(rows) == len(segments) and 50 < len(fed) == len(set(fed))


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'cut.mkv'])
def test_damage_costs_only_the_windows_that_it_touches(name, tmp_path):
    path = Path(encode(tmp_path / name, bf='0', x264_params='scenecut=0:keyint=25', **SQUARE))
    if name == 'cut.mkv':
        path.write_bytes(path.read_bytes()[:-500])
    else:
        damage(path, range(55, 60), keep=0)
    _, views = swept(path, ClipSpec(5, 5, 32), window=1)
    lost = 3 if name == 'cut.mkv' else 2
    assert ('truncated' if name == 'cut.mkv' else 'damaged') in views.pop(lost)
    for row, each in views.items():
        assert numbers(each['inputs']) == [[25 * row + 2 + 5 * step for step in range(5)]]
    assert len(views) == 3


def first_frames(video):
    return numbers(np.stack(list(video.frames([0, 1], video.size))))


@pytest.mark.parametrize('name', ['h264.mp4', 'h264.avi', 'mpeg4_b_frames.avi', 'h264_bare.h264'])
def test_a_long_file_is_indexed_once_and_never_decoded_from_its_start(name, tmp_path, monkeypatch):
    options = {'preset': 'ultrafast'} if 'h264' in name else {}
    path = encode(tmp_path / name, length=LONG_VIDEO + 100, **FORMATS[name], **options)
    assert numbers(read_frames(f'{path}#t=80,81', [0])) == [2000 % 256]
    assert cache_folder('indexes', f'{cache_key(path)}.npz').exists()

    # This process has not seen the file.
    fed, decode = [], PyAVVideo._decode
    spy = lambda self, packets: decode(self, (fed.append(1) or p for p in packets))  # noqa: E731
    monkeypatch.setattr(PyAVVideo, '_decode', spy)
    for kind in (IndexedVideo, CountedVideo):
        monkeypatch.setattr(kind, '_make_index', None)
    for frame in random.Random(0).sample(range(LONG_VIDEO), 20):
        (found,) = run_job(Request(Segment(path, frame / 25), first_frames, (), 'decord'))
        assert found == [frame % 256, (frame + 1) % 256]
    assert len(fed) < 20 * 40
    frame_index._recent.clear()


def test_a_changed_file_gets_a_new_index(tmp_path):
    path = encode(tmp_path / 'a.mkv', length=50)
    assert len(Videos(path, window=1).read()) == 2
    os.utime(encode(path, length=25), (1, 1))
    assert len(Videos(path, window=1).read()) == 1
    with pytest.raises(UnreadableVideo, match='ends at 1 s'):
        read_frames(f'{path}#t=1.5,2', [0])


def test_scan_and_prepare_keep_segments_their_times_and_their_sources(tmp_path):
    encode(tmp_path / 'a.mp4', time_of=uneven)
    (tmp_path / 'list.csv').write_text('video,start,end,label\na.mp4,0,1,run\na.mp4,4,6,sit\n')
    assert main(['scan', str(tmp_path / 'list.csv'), '--out', str(tmp_path)]) == 0
    assert (tmp_path / 'clean.txt').read_text() == 'a.mp4#t=0,1 run\na.mp4#t=4,6 sit\n'

    assert main(['prepare', str(tmp_path / 'list.csv'), str(tmp_path / 'cut')]) == 0
    copies = Videos(tmp_path / 'cut/list.txt').read()
    assert copies.classes == ['run', 'sit'] and copies.source(0) == copies.source(1) != ''
    inside = [number for number in range(100) if 100 <= uneven(number) < 150]
    assert frames_in(copies.address(1), len(inside)) == inside

    assert main(['prepare', str(tmp_path / 'a.mp4'), str(tmp_path / 'all'), '--window', '2']) == 0
    windows = Videos(tmp_path / 'all/a.txt').read()
    assert windows.name(2) == 'videos/a.mp4#t=4,6'
    assert frames_in(windows.address(2), len(inside)) == inside
