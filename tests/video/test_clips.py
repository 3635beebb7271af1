import logging
import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from mmvi2clr.datasets import clips, read_frames
from mmvi2clr.datasets.clip_plans import plan_clips
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.writing import write_video
from tests.video.numbered import draw, encode, numbers, plain_h264

WHOLE = {'area': (1, 1), 'aspect': (1, 1)}


@pytest.fixture(scope='module', params=['a.mp4', 'a.mkv'])
def square(request, tmp_path_factory):
    return encode(tmp_path_factory.mktemp('clips') / request.param, size=(64, 64))


def reader_of(path, spec, cached):
    reader = ClipReader(spec, cache_gb=float(cached))
    assert reader.preload([path]) == cached
    return reader


@pytest.mark.parametrize('cached', [False, True])
def test_without_a_seed_clips_are_evenly_spaced(square, cached):
    one = reader_of(square, ClipSpec(4, 3, 32), cached).read(square, None)
    assert (one.shape, one.dtype, one.flags.writeable) == ((1, 4, 32, 32, 3), np.uint8, True)
    assert numbers(one) == [[45, 48, 51, 54]]
    three = reader_of(square, ClipSpec(2, 10, 32, num_clips=3), cached).read(square, None)
    assert numbers(three) == [[15, 25], [45, 55], [75, 85]]


@pytest.mark.parametrize('cached', [False, True])
def test_a_seed_gives_each_clip_its_own_start(square, cached):
    reader = reader_of(square, ClipSpec(4, 30, 32, num_clips=60, **WHOLE), cached)
    frames = np.array(numbers(reader.read(square, 0)))
    assert (np.diff(frames) == 30).all()
    assert set(frames[:, 0]) == set(range(10))
    assert np.array_equal(reader.read(square, np.int64(1)), reader.read(square, 1))
    assert not np.array_equal(reader.read(square, 1), reader.read(square, 2))


@pytest.mark.parametrize('cached', [False, True])
@pytest.mark.parametrize(
    'times,fps,gaps',
    [
        ('', None, [range(0, 40), range(40, 80), range(80, 99)]),
        ('#t=1,3.6', None, [range(25, 40), range(40, 80), range(80, 89)]),
        ('#t=1,3.6', 12.5, [range(25, 40, 2), range(41, 80, 2), range(81, 88, 2)]),
    ],
)
def test_clips_that_share_a_keyframe_start_anywhere_before_the_next(
    tmp_path, cached, times, fps, gaps
):
    path = encode(tmp_path / 'a.mp4', size=(64, 64), g='40', x264_params='scenecut=0') + times
    spec = ClipSpec(2, 1, 32, 400, decoder='pyav', fps=fps, share_keyframe=True, **WHOLE)
    reader = reader_of(path, spec, cached)
    starts = {frozenset(numbers(reader.read(path, seed)[:, 0])) for seed in range(6)}
    assert starts == set(map(frozenset, gaps))


def test_keyframes_closer_than_a_clip_bind_nothing():
    free = ClipSpec(8, 2, 32, num_clips=3, decoder='pyav')
    for seed in range(20):
        shared = plan_clips(replace(free, share_keyframe=True), 99, (9, 9), seed, range(0, 99, 12))
        assert shared == plan_clips(free, 99, (9, 9), seed, [0, 50])


def test_squeezed_views_show_the_whole_frame(tmp_path):
    path = encode(tmp_path / 'wide.mp4', size=(256, 64))
    spec = ClipSpec(1, 1, 32, num_clips=4, squeeze=True)
    assert numbers(ClipReader(spec).read(path, None)) == [[12], [37], [62], [87]]
    assert numbers(clips_of(read_frames(path, range(100)), spec)) == [[12], [37], [62], [87]]


def test_a_spread_clip_takes_a_frame_from_each_equal_part(square):
    spec = ClipSpec(4, 1, 32, spread=True)
    assert numbers(ClipReader(spec).read(square, None)) == [[12, 37, 62, 87]]


def test_a_clip_that_counts_frames_can_be_given_a_rate(square):
    counting = ClipSpec(3, 2, 32)
    assert numbers(ClipReader(counting.at_rate(12.5)).read(square, None)) == [[46, 50, 54]]
    assert counting.at_rate(12.5).at_rate(60).fps == 12.5


def test_fixed_views_need_no_option_of_the_random_draw():
    spec = ClipSpec(8, 2, 32, num_clips=3, area=(0.5, 1), share_keyframe=True, fps=10)
    expected = dict(clip_len=8, frame_interval=2, size=32, fps=10, decoder='pyav')
    assert spec.fixed_view_options() == expected


def test_a_short_video_loops(tmp_path):
    path = encode(tmp_path / 'a.mp4', length=3, size=(64, 64))
    reader = ClipReader(ClipSpec(5, 2, 32, **WHOLE))
    assert numbers(reader.read(path, None)) == [[0, 2, 1, 0, 2]]
    assert (np.diff(numbers(reader.read(path, 5))) % 3 == 2).all()


@pytest.mark.parametrize('size', [(160, 120), (90, 160), (1000, 10)])
def test_crops_fit_the_frame_and_the_spec(size):
    planned = plan_clips(ClipSpec(1, 1, 8, num_clips=500), 10, size, seed=0)
    left, top, width, height = np.array([clip.crop for clip in planned]).T
    assert min(left.min(), top.min()) >= 0
    assert max((left + width).max(), (top + height).max()) <= 1
    aspect = width * size[0] / (height * size[1])
    assert aspect.min() > 3 / 4 - 1e-9 and aspect.max() < 4 / 3 + 1e-9
    if size == (160, 120):
        assert 0.2 <= (width * height).min() < 0.22 and (width * height).max() > 0.85


@pytest.mark.parametrize('cached', [False, True])
@pytest.mark.parametrize('seed', [None, 0, 1])
@pytest.mark.parametrize('side', [16, 100])
def test_the_pixels_come_from_the_planned_crop(side, seed, cached, tmp_path):
    ramps = np.zeros((120, 200, 3), np.uint8)
    ramps[..., 0], ramps[..., 1] = np.arange(200) + 20, np.arange(120)[:, None] + 60
    path = encode(tmp_path / 'a.mp4', length=2, size=(200, 120), picture=lambda *_: ramps, crf='5')
    spec = ClipSpec(2, 1, side, num_clips=2)
    read = reader_of(path, spec, cached).read(path, seed)
    centres = (np.arange(side) + 0.5) / side
    for pixels, clip in zip(read, plan_clips(spec, 2, (200, 120), seed), strict=True):
        across = 20 + 200 * (clip.crop.left + clip.crop.width * centres)
        down = 60 + 120 * (clip.crop.top + clip.crop.height * centres)
        assert np.abs(pixels[..., 0] - across).mean() < 4 + 60 / side
        assert np.abs(pixels[..., 1] - down[:, None]).mean() < 4 + 60 / side
    if seed is None:
        assert clip.crop == (0.2, 0, 0.6, 1)


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv', 'a.png'])
@pytest.mark.parametrize('side', [13, 40, 53])
def test_fine_stripes_turn_grey_rather_than_into_moire(name, side, tmp_path):
    stripes = np.zeros((96, 96, 3), np.uint8)
    stripes[:, ::2] = 255
    if name == 'a.png':
        Image.fromarray(stripes).save(tmp_path / name)
    else:
        encode(tmp_path / name, length=1, size=(96, 96), picture=lambda *_: stripes, crf='1')
    # Plain bilinear sampling leaves a deviation of 74.
    assert ClipReader(ClipSpec(1, 1, side)).read(tmp_path / name, None).std() < 30


def test_held_videos_are_never_read_again(tmp_path, caplog, monkeypatch):
    good, absent = encode(tmp_path / 'a.mp4'), str(tmp_path / 'absent.mp4')
    training = ClipReader(ClipSpec(4, 2, 16), cache_gb=0.001)
    with caplog.at_level(logging.INFO, 'mmvi2clr'):
        assert training.preload([good, absent])
    assert len(caplog.messages) == 1 and 'held in memory' in caplog.text
    with pytest.raises(UnreadableVideo, match='missing'):
        training.read(absent, 0)
    expected = training.read(good, 3)
    monkeypatch.delattr(clips, 'run')
    assert np.array_equal(training.read(good, 3), expected)


def test_a_spawned_worker_reads_what_the_cache_would_give(square):
    reader = reader_of(square, ClipSpec(4, 2, 16), cached=True)
    held, pickled = reader.read(square, 7), pickle.dumps(reader)
    assert len(pickled) < 1000
    assert np.array_equal(pickle.loads(pickled).read(square, 7), held)


def test_nothing_is_held_beyond_the_cap(square, caplog):
    reader = ClipReader(ClipSpec(4, 2, 64), cache_gb=(100 * 64 * 64 * 3 - 1) / 1e9)
    with caplog.at_level(logging.INFO, 'mmvi2clr'):
        assert not reader.preload([square])
    assert 'do not fit' in caplog.text and not reader._cache
    assert numbers(reader.read(square, None)) == [[47, 49, 51, 53]]


@pytest.mark.parametrize(
    'wrong',
    [
        {'clip_len': 0},
        {'size': 1.5},
        {'area': (0, 1)},
        {'aspect': (2, 1)},
        {'area': 0.5},
        {'decoder': 'x'},
    ],
)
def test_a_wrong_spec_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        ClipSpec(**{'clip_len': 4, 'frame_interval': 1, 'size': 8} | wrong)


@pytest.mark.parametrize('size', [(64, 48), (67, 45)])
@pytest.mark.parametrize('fps', [25, 30000 / 1001])
def test_written_videos_are_plain_h264(size, fps, tmp_path):
    path = tmp_path / 'new' / 'a.mp4'
    write_video(path, np.stack([draw(number, *size) for number in range(20)]), fps)
    track = plain_h264(str(path))
    assert (track.length, track.size, track.fps) == (20, size, pytest.approx(fps))
    assert numbers(read_frames(path, range(20))) == list(range(20))
