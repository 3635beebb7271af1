"""Every read equals a straight decoding, for all that PyAV's FFmpeg can write."""

import random
import struct
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import pytest

from mmvi2clr.datasets import read_frames
from mmvi2clr.video import decoders, pyav_counted
from mmvi2clr.video.process import Request
from mmvi2clr.video.segments import Segment
from tests.video.numbered import draw, encode, numbers

LENGTH = 14
CONTAINERS = ('avi', 'mov', 'mkv', 'nut')
OWN_CONTAINER = {'apng': 'apng', 'flashsv2': 'flv', 'gif': 'gif', 'rv10': 'rm', 'rv20': 'rm'}
SIZES = ((32, 32), (176, 144), (256, 128), (720, 576))  # Some codecs take only certain sizes.
NEEDS_HARDWARE = av.codec.Capabilities.hardware | av.codec.Capabilities.hybrid
OPTIONS = {
    'dnxhd': {'profile': 'dnxhr_lb'},
    'libx265': {'x265-params': 'log-level=none:keyint=4:pools=none', 'preset': 'ultrafast'},
    'libsvtav1': {'preset': '11', 'svtav1-params': 'lp=1'},
    'libvpx': {'deadline': 'realtime'},
    'libvpx-vp9': {'deadline': 'realtime'},
}


def software_encoders():
    found = {}
    for name in av.codecs_available:
        with suppress(ValueError):
            codec = av.Codec(name, 'w')
            if codec.type == 'video' and not codec.capabilities & NEEDS_HARDWARE:
                found[codec.name] = codec
    return [found[name] for name in sorted(found)]


def source_frame(number, size, pixel_format):
    pixels = draw(number, *size)
    pixels[: size[1] // 4] = (200, 10 * number, 30)
    if pixel_format == 'pal8':  # The scaler makes no palettes.
        palette = np.random.default_rng(0).integers(256, size=(256, 4), dtype=np.uint8)
        return av.VideoFrame.from_ndarray((pixels[..., 1].copy(), palette), 'pal8')
    return av.VideoFrame.from_ndarray(pixels, 'rgb24').reformat(format=pixel_format, threads=1)


def write(path, codec, pixel_format, size):
    options = {'g': '4', 'strict': 'experimental'} | OPTIONS.get(codec, {})
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(codec, 25, options, pix_fmt=pixel_format, thread_count=1)
        stream.width, stream.height = size
        for number in range(LENGTH):
            frame = source_frame(number, size, pixel_format)
            frame.pts, frame.time_base = number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def straight_decoding(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        return [frame.to_ndarray(format='rgb24', threads=1) for frame in container.decode(stream)]


def written_files(folder, codec, rng):
    """Each pixel format in one container, and in all if it has 8 bits or fewer, as palettes do."""
    names = av.video.format.names if codec.name == 'rawvideo' else ['yuv420p']
    containers = [OWN_CONTAINER[codec.name]] if codec.name in OWN_CONTAINER else CONTAINERS
    for each in codec.video_formats or map(av.VideoFormat, sorted(names)):
        for size in SIZES:
            is_written = False
            for container in rng.sample(containers, len(containers)):
                path = folder / f'{each.name}.{container}'
                try:
                    write(path, codec.name, each.name, size)
                    expected = straight_decoding(path)
                except (av.FFmpegError, ValueError, IndexError, AttributeError):
                    continue
                if len(expected) == LENGTH:
                    is_written = True
                    yield path, expected
                    if each.bits_per_pixel > 8:
                        break
            if is_written or codec.name == 'rawvideo':
                break


def stored_frames(video, indices):
    """Before the mapping of deep grey, which a straight decoding lacks."""
    return [frame.to_ndarray(format='rgb24', threads=1) for frame in video._decoded(indices)]


@pytest.mark.parametrize('codec', software_encoders(), ids=lambda codec: codec.name)
def test_frames_in_any_order_equal_one_pass_from_the_front(codec, tmp_path, monkeypatch):
    monkeypatch.setattr(pyav_counted, 'LONG_VIDEO', 0)  # so that counted videos seek too
    rng = random.Random(0)
    count = 0
    for path, expected in written_files(tmp_path, codec, rng):
        if codec.name == 'ffv1' and 'f32' in path.name:
            continue  # Two straight decodings of these differ.
        count += 1
        requests = [sorted(rng.sample(range(LENGTH), size)) for size in (1, 2, 3)]
        for indices in 2 * [*requests, [0, LENGTH - 1]]:
            request = Request(Segment(str(path)), stored_frames, (indices,), raw=True)
            (found,) = decoders.run_job(request)
            assert np.array_equal(found, [expected[index] for index in indices]), path.name
    if not count:
        pytest.skip('none of these video containers takes it')


def test_a_palette_in_the_header_of_an_avi_holds_on_every_read(tmp_path):
    """As high-speed cameras write it, and through the decoder process."""
    path = tmp_path / 'a.avi'
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('rawvideo', 25, width=64, height=48, pix_fmt='pal8')
        palette = np.arange(256, dtype=np.uint8).repeat(4).reshape(256, 4)
        for number in range(40):
            frame = av.VideoFrame.from_ndarray((draw(number)[..., 0].copy(), palette), 'pal8')
            container.mux(stream.encode(frame))
    header = path.read_bytes().partition(b'strf')[2]
    assert struct.unpack_from('<H', header, 18) == (8,) and header[48:51] == b'\1\1\1'
    for _ in range(2):
        assert numbers(read_frames(path, [33, 7, 21])) == [33, 7, 21]


@pytest.mark.parametrize('tags', [{'color_trc': 9}, {'color_trc': 10}, {'color_primaries': 3}])
def test_a_transfer_or_primaries_that_change_no_pixel_are_no_reason_to_refuse(tags, tmp_path):
    tagged = encode(tmp_path / 'a.mp4', length=3, settings=tags)
    plain = encode(tmp_path / 'b.mp4', length=3)
    assert np.array_equal(read_frames(tagged, [2]), read_frames(plain, [2]))
