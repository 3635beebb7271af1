"""The ONNX client cuts the pixels that the package's own reader does, or says why it cannot."""

import math
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from mmvi2clr.collection.onnx_client import Video, spans_of
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.lists.videos import Videos
from mmvi2clr.video.segments import Segment
from tests.video.numbered import draw, encode, patch, write_broken
from tests.video.test_as_shown import noise, write_deep
from tests.video.test_frames import FORMATS, uneven

PLAIN = dict(clip_len=3, frame_interval=2, size=28, num_clips=3, fps=None, squeeze=False)
VIEWS = {'counted': PLAIN, 'timed': PLAIN | dict(fps=25, squeeze=True), 'slow': PLAIN | dict(fps=7)}


def assert_agrees(path, views=VIEWS, cuts=((None, None), (0.7, 0.6))):
    video = Video(str(path))
    for window, hop in cuts:
        spans = spans_of(video.duration, {'window': window, 'hop': hop})
        addresses = Videos(path, window=window, hop=hop).read().addresses()
        assert spans == [Segment.at(address)[1:] for address in addresses]
        for inputs, address in zip(video.inputs(spans, views), addresses, strict=True):
            for name, view in views.items():
                expected = ClipReader(ClipSpec(**view)).read(address, None)
                differences = abs(inputs[name][0].astype(int) - expected)
                assert differences.max() <= 1, (address, name)  # ties may round either way


@pytest.mark.parametrize('size', [(40, 30), (56, 56), (90, 54), (50, 120), (320, 180)])
def test_every_size_and_option(size, tmp_path):
    path = encode(tmp_path / 'a.mp4', length=11, size=size, picture=noise)
    changes = [dict(clip_len=8), dict(size=15), dict(spread=True)]
    assert_agrees(path, VIEWS | {str(each): PLAIN | each for each in changes})


@pytest.mark.parametrize('name', FORMATS)
def test_every_format(name, tmp_path):
    assert_agrees(encode(tmp_path / name, length=36, **FORMATS[name]))


def test_windows_with_gaps_and_in_pauses(tmp_path):
    assert_agrees(
        encode(tmp_path / 'a.mkv', length=45, time_of=uneven), cuts=[(0.5, 0.9), (1, None)]
    )


@pytest.mark.parametrize('aspect', [Fraction(1009, 1000), Fraction(4, 3)])
@pytest.mark.parametrize(
    'matrix',
    [(1, 0, 0, 1), (-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, -1, 0), (0, -1, 1, 0), (0, 1, 1, 0)],
)
def test_turned_mirrored_and_stretched(matrix, aspect, tmp_path):
    path = tmp_path / 'a.mp4'
    encode(path, length=3, size=(66, 48), picture=noise, settings={'sample_aspect_ratio': aspect})
    a, b, c, d = (value << 16 for value in matrix)
    patch(path, b'tkhd', 40, '>5i', a, b, 0, c, d)
    assert_agrees(path)


def test_joined_and_badly_tagged(tmp_path):
    parts = [encode(tmp_path / f'{length}.ts', length=length) for length in (30, 21)]
    (tmp_path / 'both.ts').write_bytes(b''.join(Path(part).read_bytes() for part in parts))
    assert_agrees(tmp_path / 'both.ts')
    encode(tmp_path / 'a.avi', 'mpeg4', length=20)
    patch(tmp_path / 'a.avi', b'ISFT', 4, '4s', 'naïf'.encode('latin-1'))
    assert_agrees(tmp_path / 'a.avi')


@pytest.mark.parametrize('widths, default', [((96, 64), 1), ((32, 64), None)])
def test_a_second_track_that_starts_late(widths, default, tmp_path):
    with av.open(str(tmp_path / 'a.mkv'), 'w') as container:
        streams = [container.add_stream('libx264', 25, width=each, height=48) for each in widths]
        for at, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default.value * (at == default)
            stream.thread_count = 1
        for at, stream in enumerate(streams):
            for number in range(30):
                frame = av.VideoFrame.from_ndarray(draw(number * at, stream.width), 'rgb24')
                frame.pts = number + 27 * at
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    assert Video(str(tmp_path / 'a.mkv')).times[0] == pytest.approx(1.08)
    assert_agrees(tmp_path / 'a.mkv')


def test_what_it_cannot_read_is_refused_with_the_cause(tmp_path):
    for name in write_broken(tmp_path).keys() - {'huge.mp4'}:  # Only its header is huge.
        with pytest.raises((av.FFmpegError, OSError, ValueError)):
            Video(str(tmp_path / name))
    deep = write_deep(tmp_path, ('a.mkv', 'ffv1', 'gray12le'), np.ones((2, 48, 64)))
    hdr = encode(tmp_path / 'hdr.mp4', length=2, settings={'color_trc': 18})
    causes = {deep: 'deep grey', hdr: 'HDR', tmp_path: 'folder', tmp_path / 'cut.mkv': 'truncated'}
    for path, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            Video(str(path))


def test_awkward_real_videos(real_data):
    causes = {'dolbyVision-hdr.MOV': 'HDR', 'sample_audio_only.mp4': 'no video stream'}
    for path in (real_data / 'odd').iterdir():
        if path.name in causes:
            with pytest.raises(ValueError, match=causes[path.name]):
                Video(str(path))
        else:
            assert_agrees(path, {'timed': VIEWS['timed']}, [(None, None), (2, 3)])


def test_a_video_much_longer_than_the_labelled_ones_is_cut():
    facts = {'window': None, 'hop': None, 'seconds': 5, 'longest': 11}
    assert spans_of(11, facts) == [(0, math.inf)]
    assert spans_of(12, facts) == [(0, 5), (5, 10), (7, 12)]
