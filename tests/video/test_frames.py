import os
import pickle
import random
import re
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.process import run
from tests.video import jobs
from tests.video.numbered import draw, encode, numbers, patch, plain_h264, write_broken

X265 = {'x265_params': 'log-level=none:keyint=12:pools=none', 'preset': 'ultrafast'}
FAST_VPX = {'deadline': 'realtime'}
B_FRAMES = {'x264_params': 'bframes=3:b-adapt=0:scenecut=0'}


def uneven(number):
    return number + 7 * (number // 10) + 50 * (number > 30)


FORMATS = {
    'h264.mp4': B_FRAMES,
    'h264.mov': B_FRAMES,
    'h264.mkv': B_FRAMES,
    'h264.ts': B_FRAMES,
    'h264.flv': B_FRAMES,
    'h264.avi': B_FRAMES,
    'h264_without_b_frames.avi': {'bf': '0'},
    'h264_without_b_frames.mp4': {'bf': '0'},
    'h264_without_b_frames_uneven.mp4': {'bf': '0', 'time_of': uneven},
    'h264_without_b_frames_late.mp4': {'bf': '0', 'time_of': lambda number: number + 40},
    'h264_without_b_frames_in_fragments.mp4': {
        'bf': '0',
        'container_options': {'movflags': 'frag_keyframe'},
    },
    'h264_bare.h264': B_FRAMES,
    'h264_open_gop.mp4': {'x264_params': 'bframes=4:b-adapt=0:scenecut=0:open-gop=1'},
    'h264_intra_refresh.mp4': {'x264_params': 'intra-refresh=1:scenecut=0'},
    'h264_interlaced.mp4': {'x264_params': 'interlaced=1'},
    'h264_fragments.mp4': {'container_options': {'movflags': 'frag_keyframe+empty_moov'}},
    'h264_negative_offsets.mp4': {'container_options': {'movflags': 'negative_cts_offsets'}},
    'h264_no_edit_list.mp4': {'container_options': {'use_editlist': '0'}, **B_FRAMES},
    'h264_late_start.mp4': {'time_of': lambda number: number + 40, **B_FRAMES},
    'h264_uneven.mp4': {'time_of': uneven, **B_FRAMES},
    'h264_uneven.mkv': {'time_of': uneven, **B_FRAMES},
    'h264_10_bit.mp4': {'pix_fmt': 'yuv420p10le'},
    'h264_grey.mp4': {'pix_fmt': 'gray'},
    'h264_odd_size.mp4': {'pix_fmt': 'yuv444p', 'size': (67, 45)},
    'hevc.mov': {'codec': 'libx265', **X265},
    'hevc.ts': {'codec': 'libx265', **X265},
    'hevc_10_bit.mp4': {'codec': 'libx265', 'pix_fmt': 'yuv420p10le', **X265},
    'av1.mp4': {'codec': 'libsvtav1', 'size': (64, 64), 'preset': '11'},
    'vp8.webm': {'codec': 'libvpx', **FAST_VPX},
    'vp9_odd_size.mkv': {'codec': 'libvpx-vp9', 'size': (67, 45), **FAST_VPX},
    'mpeg4.avi': {'codec': 'mpeg4'},
    'mpeg4_uneven.avi': {'codec': 'mpeg4', 'time_of': uneven},
    'mpeg4_b_frames.avi': {'codec': 'mpeg4', 'bf': '2'},
    'mpeg4_b_frames.mp4': {'codec': 'mpeg4', 'bf': '2'},
    'mpeg1.mpg': {'codec': 'mpeg1video', 'bf': '2'},
    'mpeg2.ts': {'codec': 'mpeg2video', 'bf': '2'},
    'mpeg2.vob': {'codec': 'mpeg2video', 'bf': '2'},
    'mjpeg.avi': {'codec': 'mjpeg', 'pix_fmt': 'yuvj420p'},
    'wmv2.wmv': {'codec': 'wmv2'},
    'gif.gif': {'codec': 'gif', 'pix_fmt': 'rgb8'},
}


def assert_holds(path, shown):
    """The video has exactly these frames, however they are asked for."""
    rng = random.Random(0)
    everything = range(len(shown))
    requests = [everything, [everything[-1], 0, 0], everything[13::4], everything[12::12]]
    requests += [rng.choices(everything, k=count) for count in (1, 1, 2, 3, 8)]
    for indices in requests:
        assert numbers(read_frames(path, indices)) == [shown[index] for index in indices]
    with pytest.raises(InputError, match=f'no frame {len(shown)}'):
        read_frames(path, [len(shown)])


@pytest.mark.parametrize('name', FORMATS)
def test_the_frames_asked_for_come_back(name, tmp_path):
    path = encode(tmp_path / name, **FORMATS[name])
    assert_holds(path, range(100))
    width, height = FORMATS[name].get('size', (64, 48))
    frames = read_frames(Path(path), np.array([77]))
    assert (frames.shape, frames.dtype) == ((1, height, width, 3), np.uint8)


def test_decord_gets_plain_h264_only(tmp_path):
    plain = {'h264.mp4', 'h264.mov', 'h264_uneven.mp4', 'h264_odd_size.mp4'}
    for name in [*plain, 'h264.mkv', 'h264_open_gop.mp4', 'hevc.mov', 'mpeg4_b_frames.mp4']:
        assert bool(plain_h264(encode(tmp_path / name, **FORMATS[name]))) == (name in plain), name


@pytest.mark.parametrize('name', ['h264.mp4', 'h264_without_b_frames.mp4', 'h264.ts', 'hevc.mov'])
def test_asking_for_decord_gives_the_right_frames(name, tmp_path):
    path = encode(tmp_path / name, **FORMATS[name])
    spec = ClipSpec(3, 4, 32, num_clips=2, squeeze=True, decoder='decord')
    assert numbers(ClipReader(spec).read(path, None)) == [[23, 27, 31], [69, 73, 77]]
    used = run(jobs.kind, path, timeout=60, decoder='decord')
    assert (used == 'DecordVideo') == name.endswith('.mp4')


def test_every_start_and_step_is_right_across_keyframes(tmp_path):
    for name in ('h264.mp4', 'hevc.mov'):
        path = encode(tmp_path / name, length=40, **FORMATS[name])
        for start in range(10, 26):
            for step in (1, 2, 11, 12):
                indices = list(range(start, 40, step))[:4]
                assert numbers(read_frames(path, indices)) == indices


@pytest.mark.parametrize(
    'name', [name for name in FORMATS if re.fullmatch(r'h264.*\.(mp4|mov)', name)]
)
def test_pyav_in_place_of_decord_skips_only_unwanted_frames(name, tmp_path):
    path, rng = encode(tmp_path / name, **FORMATS[name]), random.Random(0)
    for count in (1, 1, 2, 3, 8, 30, 100):
        indices = sorted(rng.sample(range(100), count))
        kind, frames = run(jobs.kind_and_frames, path, indices, timeout=60, decoder='pyav')
        assert numbers(frames) == indices
        assert kind == 'IndexedVideo' or not plain_h264(path)


@pytest.mark.parametrize('options', [B_FRAMES, {'bf': '0'}])
def test_frames_that_an_edit_list_hides_are_not_counted(options, tmp_path):
    path = encode(tmp_path / 'trimmed.mp4', time_of=lambda number: number - 5, **options)
    assert_holds(path, range(5, 100))


def test_an_overstated_length_is_ignored(tmp_path):
    path = tmp_path / 'a.avi'
    encode(path, 'mpeg4', length=30)
    patch(path, b'avih', 20, '<I', 500)
    patch(path, b'strh', 36, '<I', 500)
    assert_holds(path, range(30))


def test_recordings_joined_end_to_end_stay_in_order(tmp_path):
    late = encode(tmp_path / 'a.ts', length=30, time_of=lambda number: number + 100)
    early = encode(tmp_path / 'b.ts', length=30, picture=lambda number, *_: draw(number + 30))
    (tmp_path / 'both.ts').write_bytes(Path(late).read_bytes() + Path(early).read_bytes())
    assert_holds(tmp_path / 'both.ts', range(60))


def test_a_tag_that_is_not_utf8_is_harmless(tmp_path):
    path = tmp_path / 'a.avi'
    encode(path, 'mpeg4', length=20)
    patch(path, b'ISFT', 4, '4s', 'café'.encode('latin-1'))
    assert_holds(str(path), range(20))


def test_data_after_the_last_box_is_not_truncation(tmp_path):
    path = encode(tmp_path / 'a.mp4', length=20)
    with open(path, 'ab') as file:
        file.write(b'a camera maker keeps notes here')
    assert_holds(path, range(20))


@pytest.mark.parametrize('codec', ['libx264', 'mpeg4'])
@pytest.mark.parametrize(
    'matrix, upright',
    [
        ((1, 0, 0, 1), lambda image: image),
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_frames_are_upright_and_rgb(codec, matrix, upright, tmp_path):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32, 0] = 200
    path = tmp_path / 'a.mp4'
    encode(path, codec, length=2, picture=lambda *_: stored)
    a, b, c, d = (value << 16 for value in matrix)
    patch(path, b'tkhd', 40, '>5i', a, b, 0, c, d)
    assert np.abs(read_frames(path, [1])[0] - upright(stored).astype(int)).mean() < 3


@pytest.mark.parametrize('pattern', ['img_{:05}.jpg', '{}.png', 'take2_{}.JPG'])
@pytest.mark.parametrize('first', [0, 1])
def test_a_folder_of_frames(pattern, first, tmp_path):
    for number in range(14):
        Image.fromarray(draw(number)).save(tmp_path / pattern.format(first + number))
    for litter in ('._' + pattern.format(3), 'Thumbs.db', 'cover.jpg'):
        (tmp_path / litter).write_text('litter')
    assert_holds(tmp_path, range(14))
    (tmp_path / pattern.format(5)).unlink()
    with pytest.raises(UnreadableVideo, match='missing or repeated'):
        read_frames(tmp_path, [0])


def test_optical_flow_beside_the_frames_is_ignored(tmp_path):
    for number in range(3):
        Image.fromarray(draw(number)).save(tmp_path / f'img_{number}.jpg')
        Image.fromarray(draw(99)).save(tmp_path / f'flow_x_{number}.jpg')
    assert_holds(tmp_path, range(3))


def test_a_still_image_is_one_upright_frame(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    Image.fromarray(np.rot90(draw(37))).save(tmp_path / 'a.jpg', exif=exif)
    Image.fromarray(draw(37)[..., 0].astype(np.uint16) << 8).save(tmp_path / 'b.png')
    assert_holds(tmp_path / 'a.jpg', [37])
    assert_holds(tmp_path / 'b.png', [37])


def test_broken_files_are_named_whichever_frame_is_asked_for(tmp_path):
    reasons = write_broken(tmp_path) | {'pipe.mp4': 'not a regular file', 'a.jpg': 'image'}
    os.mkfifo(tmp_path / 'pipe.mp4')
    (tmp_path / 'a.jpg').write_text('litter')
    for name, reason in reasons.items():
        with pytest.raises(UnreadableVideo) as caught:
            read_frames(tmp_path / name, [0])
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.path == str(tmp_path / name)
        assert reason in error.reason and '\n' not in str(error)


def test_a_frame_that_cannot_be_decoded_is_not_replaced_by_another(tmp_path):
    path = tmp_path / 'a.mp4'
    encode(path, length=36, bf='0')
    with av.open(str(path)) as container:
        lost = [(packet.pos, packet.size) for packet in container.demux()][14:20]
    data = bytearray(path.read_bytes())
    for position, size in lost:
        struct.pack_into(f'{size}x', data, position)
    path.write_bytes(data)
    with pytest.raises(UnreadableVideo, match='damaged'):
        read_frames(path, range(12, 24))
    with pytest.raises(UnreadableVideo, match='damaged'):
        run(jobs.kind_and_frames, str(path), [15], timeout=60, decoder='pyav')


def test_awkward_real_videos_match_a_plain_decode_from_start_to_end(real_data):
    reader = ClipReader(ClipSpec(4, 2, 32))
    for path in (real_data / 'odd').iterdir():
        if 'audio_only' in path.name:
            with pytest.raises(UnreadableVideo, match='no video stream'):
                reader.read(path, 0)
            continue
        assert reader.read(path, 0).std() > 0
        with av.open(str(path)) as container:
            # With PyAV 17 a later test's fork hangs if it collects a decoder that has threads.
            container.streams.video[0].codec_context.thread_count = 1
            frames = list(container.decode(video=0))
        if frames[0].color_trc in (16, 18):
            continue  # HDR is tone-mapped, which a plain decode is not.
        indices = [len(frames) // 2, len(frames) - 1]
        for index, ours in zip(indices, read_frames(path, indices), strict=True):
            plain = np.rot90(frames[index].to_ndarray(format='rgb24'), frames[0].rotation // 90)
            assert np.abs(ours - plain.astype(np.int16)).mean() < 0.6, path.name
