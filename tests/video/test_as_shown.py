"""A video is what a player shows, and the decoder judges its damage."""

import os
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from mmvi2clr.cli import main
from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clip_plans import plan_clips
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.cropping import crop_clips
from mmvi2clr.lists.videos import Videos
from mmvi2clr.video import process
from mmvi2clr.video.process import run
from tests.video import jobs
from tests.video.numbered import damage, draw, encode, numbers, patch
from tests.video.test_frames import X265, assert_holds


def noise(number, width, height):
    return np.random.default_rng(number).integers(256, size=(height, width, 3), dtype=np.uint8)


def still_of(path):
    return ClipReader(ClipSpec(1, 1, 64)).read(path, None)[0, 0]


def prepared(path):
    assert main(['prepare', str(path), str(path.parent / 'small')]) == 0
    return Videos(path.parent / f'small/{path.stem}.txt').read().path(0)


@pytest.mark.parametrize(
    'name, codec', [('a.mp4', 'libx264'), ('a.mkv', 'libx264'), ('a.avi', 'mpeg4')]
)
def test_scan_names_the_frame_that_was_concealed(name, codec, tmp_path):
    (tmp_path / 'v').mkdir()
    for each in (name, f'whole_{name}'):
        encode(tmp_path / 'v' / each, codec, length=40, picture=noise, size=(128, 64), bf='0')
    damage(tmp_path / 'v' / name, [20])
    assert main(['scan', str(tmp_path / 'v'), '--out', str(tmp_path)]) == 0
    assert Videos(tmp_path / 'clean.txt').read().names() == [f'v/whole_{name}']
    assert 'damaged' in (reason := (tmp_path / 'bad.tsv').read_text())
    assert 'frame 20 (0.80 s)' in reason


def test_a_folder_has_raw_streams_and_says_what_it_passed_over(tmp_path, caplog):
    kinds = {
        'a.h264': {},
        'b.hevc': {'codec': 'libx265', **X265},
        'c.mjpeg': {'codec': 'mjpeg', 'pix_fmt': 'yuvj420p'},
        'd.ivf': {'codec': 'libvpx'},
    }
    for name, options in kinds.items():
        encode(tmp_path / name, length=20, **options)
    for name in ('x.braw', 'y.braw', 'notes.txt', 'README'):
        (tmp_path / name).touch()
    (tmp_path / 'self').symlink_to('self')
    (tmp_path / 'gone').symlink_to('nowhere')
    assert Videos(tmp_path).read().names() == list(kinds)
    for name in kinds:
        assert_holds(tmp_path / name, range(20))
    for said in ('passed over 4 files', '2 .braw', '1 .txt', 'self (', 'gone ('):
        assert said in caplog.text


def test_an_unreadable_subfolder_costs_itself(tmp_path, caplog, monkeypatch):
    for name in ('open', 'shut'):
        (tmp_path / name).mkdir()
        (tmp_path / name / 'a.mp4').touch()
    scandir = os.scandir

    def guarded(path):  # File modes do not bind root.
        if path.endswith('shut'):
            raise PermissionError(13, 'Permission denied')
        return scandir(path)

    monkeypatch.setattr('os.scandir', guarded)
    assert Videos(tmp_path).read().names() == ['open/a.mp4']
    assert 'shut (Permission denied)' in caplog.text


@pytest.mark.parametrize('name', ['clip_1.webp', 'clip_1.png', 'clip_1.apng', 'clip_1.tif'])
def test_an_animation_is_animated(name, tmp_path):
    first, *rest = (Image.fromarray(draw(number)) for number in range(20))
    (tmp_path / 'run').mkdir()
    paths = [tmp_path / 'run' / name, tmp_path / 'run' / name.replace('1', '2')]
    for path in paths:
        first.save(path, save_all=True, append_images=rest, duration=40, lossless=True)
    assert Videos(tmp_path).read().addresses() == list(map(str, paths))
    assert_holds(paths[0], range(20))
    assert numbers(read_frames(f'{paths[0]}#t=0.4,0.6', [0, 4])) == [10, 14]


@pytest.mark.parametrize(
    'suffix, convert',
    [
        ('png', lambda pixels: pixels[..., 0].astype(np.uint16)),
        ('png', lambda pixels: pixels.astype(np.uint16) * 4),
        ('tif', lambda pixels: pixels[..., 0].astype(np.uint16) * 16),
        ('tif', lambda pixels: pixels[..., 0].astype(np.float32) / 77),
    ],
)
def test_deep_frames_share_one_scale(suffix, convert, tmp_path):
    for number in range(6):  # The first has no bright bar, and must not be brightened by itself.
        cv2.imwrite(str(tmp_path / f'{number}.{suffix}'), convert(draw(number)))
    assert_holds(tmp_path, range(6))
    assert read_frames(tmp_path, [0]).max() == read_frames(tmp_path, [5]).min() < 60


def write_deep(folder, kind, frames):
    """Saves T x H x W values as a folder of images, a stack of pages or a video."""
    if kind in ('png', 'tif'):
        for number, values in enumerate(frames):
            cv2.imwrite(str(folder / f'{number}.{kind}'), values)
        return folder
    if kind == 'stack':
        cv2.imwritemulti(str(folder / 'a.tif'), list(frames))
        return folder / 'a.tif'
    name, codec, pixel_format = kind
    with av.open(str(folder / name), 'w') as container:
        stream = container.add_stream(codec, 25, width=64, height=48, pix_fmt=pixel_format)
        stream.codec_context.thread_count = 1
        for values in frames:
            frame = av.VideoFrame(64, 48, pixel_format)
            frame.planes[0].update(values.astype('>u2' if 'be' in pixel_format else '<u2'))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return folder / name


@pytest.mark.parametrize(
    'kind, cold, warm',
    [
        ('png', 7000, 8000),
        ('tif', 29_315, 30_115),
        ('tif', -12.5, 36.6),
        ('stack', 60_000, 60_040),
        (('a.mkv', 'ffv1', 'gray16le'), 7000, 8000),
        (('a.avi', 'ffv1', 'gray12le'), 3000, 3200),
        (('a.mov', 'png', 'gray16be'), 300, 500),
    ],
)
def test_the_range_in_use_fills_the_scale_for_a_whole_thermal_video(kind, cold, warm, tmp_path):
    """A body warms up over 41 frames, and the sensor has a dead pixel and a hot one."""
    frames = np.full((41, 48, 64), cold, np.uint16 if isinstance(cold, int) else np.float32)
    frames[:, 20:30, 20:30] = np.linspace(cold, warm, 41)[:, None, None]
    frames[:, 0, 0] = 0
    frames[:, 5, 50] = warm + 500
    path = write_deep(tmp_path, kind, frames)
    for number, level in [(20, 128), (0, 0), (40, 255), (10, 64)]:
        (shown,) = read_frames(path, [number]).astype(int)
        assert shown[40, 40].max() == 0 and np.abs(shown[25, 25] - level).max() <= 1
    (in_segment,) = read_frames(f'{path}#t=0.4,0.6', [0])
    assert np.array_equal(in_segment, shown)


@pytest.mark.parametrize(
    'step, pattern', [(0.25, 'frame_{:g}.png'), (0.5, '{:g}.jpg'), (1 / 30, 't{:.3f}s.png')]
)
def test_frames_that_are_named_by_their_time(step, pattern, tmp_path):
    for number in range(24):
        Image.fromarray(draw(number)).save(tmp_path / pattern.format(number * step))
    assert_holds(tmp_path, range(24))


@pytest.mark.parametrize(
    'name, widths, default',
    [('a.mkv', (32, 128), 1), ('a.mp4', (128, 64), 1), ('a.ts', (32, 128), 1)],
)
def test_the_default_stream_is_read_or_else_the_largest(name, widths, default, tmp_path, caplog):
    process._files_with_more_tracks.clear()
    with av.open(str(tmp_path / name), 'w') as container:
        streams = [container.add_stream('libx264', 25, width=w, height=w // 2) for w in widths]
        for at, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default.value * (at == default)
            stream.codec_context.thread_count = 1
        for number in range(20):
            for at, stream in enumerate(streams):
                pixels = draw(number * (at == default), stream.width, stream.height)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, 'rgb24')))
        for stream in streams:
            container.mux(stream.encode())
    assert_holds(tmp_path / name, range(20))
    read_frames(encode(tmp_path / 'single.mp4', length=2), [0])
    (warning,) = caplog.messages
    assert f'{tmp_path / name}: passed over 1 of its 2 video tracks' in warning


def test_many_files_with_more_tracks_are_counted_and_not_all_named(caplog):
    process._files_with_more_tracks.clear()
    for number in range(150):
        process._warn_of_tracks(f'{number}.mp4', 3)
    assert len(caplog.messages) == 7
    assert '2 of its 3 video tracks' in caplog.messages[-1] and 'far: 100)' in caplog.messages[-1]


def test_a_file_that_overstates_its_bytes_is_read_if_all_frames_decode(tmp_path):
    path = tmp_path / 'a.mp4'
    encode(path, length=30, container_options={'movflags': 'faststart'})
    size = struct.unpack_from('>I', path.read_bytes(), path.read_bytes().rindex(b'mdat') - 4)[0]
    patch(path, b'mdat', -8, '>I', size + 8)
    assert_holds(path, range(30))
    for path, codec in ((tmp_path / 'a.avi', 'mpeg4'), (tmp_path / 'a.mkv', 'libx264')):
        encode(path, codec, length=30)
        path.write_bytes(path.read_bytes()[:-20])  # of the index at its end
        assert_holds(path, range(30))


@pytest.mark.parametrize('name, matrix', [('a.mkv', 8), ('a.mp4', 8), ('a.mp4', 14)])
def test_colours_that_the_scaler_lacks_are_not_called_damage(name, matrix, tmp_path):
    with av.open(str(tmp_path / name), 'w') as container:
        stream = container.add_stream('libx264', 25, width=64, height=48)
        stream.codec_context.colorspace = matrix
        container.mux(stream.encode(av.VideoFrame(64, 48, 'yuv420p')) + stream.encode())
    with pytest.raises(UnreadableVideo, match='cannot turn its colours') as refusal:
        read_frames(tmp_path / name, [0])
    assert 'fetch' not in str(refusal.value)


@pytest.mark.parametrize(
    'name, codec', [('a.mp4', 'libx264'), ('a.ts', 'libx264'), ('a.avi', 'mpeg4')]
)
def test_clips_and_copies_have_square_pixels(name, codec, tmp_path):
    path, narrow = tmp_path / name, {'sample_aspect_ratio': Fraction(1, 2)}
    encode(
        path,
        codec,
        20,
        (128, 64),
        picture=lambda _, *size: draw(0b10010110, *size),
        settings=narrow,
    )
    assert numbers(still_of(path)) == 0b10010110  # a squeezed clip would lack the outer bars
    assert read_frames(path, [0]).shape == (1, 64, 128, 3)
    assert read_frames(path, [0], square_pixels=True).shape == (1, 64, 64, 3)
    assert read_frames(prepared(path), [0]).shape == (1, 64, 64, 3)


@pytest.mark.parametrize(
    'name, codec, transfer, white, grey',
    [
        ('pq.mp4', 'libx265', 16, 148, 106),
        ('pq.mp4', 'libx264', 16, 148, 106),
        ('hlg.mkv', 'libx265', 18, 191, 111),
    ],
)
def test_hdr_is_mapped_to_sdr(name, codec, transfer, white, grey, tmp_path):
    """The levels are reference white, and 18% of it."""
    scene = np.repeat(np.array([0, grey, white, 255], np.uint8), 16)[:, None]
    scene = np.broadcast_to(scene, (64, 64, 3)).copy()
    hdr = {'color_trc': transfer, 'color_primaries': 9, 'colorspace': 9}
    options = X265 if codec == 'libx265' else {}
    path = tmp_path / name
    encode(
        path, codec, 20, (64, 64), 'yuv420p10le', picture=lambda *_: scene, settings=hdr, **options
    )
    for each in (path, prepared(path)):
        black, middle, bright, peak = still_of(each)[32, 8::16].mean(1)
        assert black < 5 and 110 < middle < 140 and 230 < bright < peak


@pytest.mark.parametrize('settings', [{}, {'colorspace': 1}, {'color_range': 2}])
@pytest.mark.parametrize('side', [20, 100])
def test_crops_from_the_planes_have_ffmpegs_colours(settings, side, tmp_path):
    scene = cv2.resize(noise(0, 4, 3), (320, 240))
    path = encode(
        tmp_path / 'a.mkv', length=3, size=(320, 240), picture=lambda *_: scene, settings=settings
    )
    spec = ClipSpec(1, 1, side, num_clips=4)
    read = ClipReader(spec).read(path, 0)
    whole = read_frames(path, range(3))
    expected = crop_clips(whole, plan_clips(spec, 3, (320, 240), 0), spec)
    assert np.abs(read - expected.astype(int)).mean() < 2


def test_a_rotated_video_is_not_decoded_in_full_for_a_clip(tmp_path):
    path = tmp_path / 'a.mp4'
    encode(path, size=(48, 64))
    patch(path, b'tkhd', 40, '>5i', 0, 1 << 16, 0, -1 << 16, 0)
    kind, frames = run(jobs.kind_and_frames, str(path), [50], timeout=60)
    assert kind == 'IndexedVideo' and numbers(np.rot90(frames, 1, (1, 2))) == [50]
