"""Videos with each frame's number drawn in it as bars, and broken files of every kind."""

import struct
from contextlib import closing
from fractions import Fraction

import av
import numpy as np

from mmvi2clr.video.decoders import open_with_pyav

BITS = 8


def draw(number, width=64, height=48):
    bits = (number >> np.arange(width) * BITS // width) & 1
    return np.broadcast_to((40 + 170 * bits).astype(np.uint8)[:, None], (height, width, 3)).copy()


def numbers(frames):
    """What is drawn in ... x H x W x 3 frames."""
    height, width = frames.shape[-3:-1]
    bars = frames[..., height // 2, (2 * np.arange(BITS) + 1) * width // (2 * BITS), 1]
    return ((bars > 125) @ (1 << np.arange(BITS))).tolist()


def encode(
    path,
    codec='libx264',
    length=100,
    size=(64, 48),
    pix_fmt='yuv420p',
    time_of=int,
    container_options=None,
    picture=draw,
    settings=(),
    **options,
):
    """`time_of` maps a frame's number to its time in 25ths of a second."""
    options = {'g': '12'} | {key.replace('_', '-'): value for key, value in options.items()}
    with av.open(str(path), 'w', container_options=container_options) as container:
        stream = container.add_stream(codec, 25, options)
        encoder = stream.codec_context
        (encoder.width, encoder.height), encoder.pix_fmt = size, pix_fmt
        encoder.thread_count = 1
        for name, value in dict(settings).items():
            setattr(encoder, name, value)
        for number in range(length):
            frame = av.VideoFrame.from_ndarray(picture(number, *size), 'rgb24')
            frame.pts, frame.time_base = time_of(number), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def plain_h264(path):
    """The video, closed but with its length, size and rate, or None unless decord may read it."""
    video = open_with_pyav(str(path))
    with closing(video):
        return video if video.is_plain_h264 else None


def patch(path, marker, offset, layout, *values):
    """Overwrites a header's fields, `offset` bytes after the last `marker`."""
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, data.rindex(marker) + len(marker) + offset, *values)
    path.write_bytes(data)


def damage(path, packets, keep=0.25):
    """Zeroes those packets but for their first share, as a bad sector does."""
    with av.open(str(path)) as container:
        contents = [bytes(packet) for packet in container.demux(video=0)]
    data, position = bytearray(path.read_bytes()), 0
    for number, content in enumerate(contents[: max(packets) + 1]):
        position = data.index(content[-12:], position) + 12
        if number in packets:
            lost = len(content) - int(keep * len(content))
            data[position - lost : position] = bytes(lost)
    path.write_bytes(data)


def write_broken(folder):
    """Returns a word of the reason expected for each file's name."""
    for name, codec, options in [
        ('cut.mp4', 'libx264', None),
        ('cut_after_index.mp4', 'libx264', {'movflags': 'faststart'}),
        ('cut.avi', 'mpeg4', None),
        ('cut.mkv', 'libx264', None),
    ]:
        encode(folder / name, codec, container_options=options)
        data = (folder / name).read_bytes()
        (folder / name).write_bytes(data[: len(data) * (7 if name == 'cut.avi' else 9) // 10])
    for name in ('sound.mp4', 'sound.mkv'):
        with av.open(str(folder / name), 'w') as container:
            stream = container.add_stream('aac', 8000, layout='mono')
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), 'fltp', 'mono')
            silence.sample_rate = 8000
            container.mux(stream.encode(silence) + stream.encode())
    encode(folder / 'huge.mov', 'qtrle', length=2, pix_fmt='rgb24')
    patch(folder / 'huge.mov', b'rle ', 24, '>HH', 9000, 9000)
    (folder / 'huge.mov').rename(folder / 'huge.mp4')
    (folder / 'huge.y4m').write_bytes(b'YUV4MPEG2 W9000 H9000 F25:1 C420\n')
    (folder / 'empty.mp4').touch()
    (folder / 'page.mp4').write_text('<html>404 Not Found</html>')
    return {
        **dict.fromkeys(['cut.mp4', 'cut_after_index.mp4', 'cut.avi', 'cut.mkv'], 'truncated'),
        **dict.fromkeys(['sound.mp4', 'sound.mkv'], 'no video stream'),
        **dict.fromkeys(['huge.mp4', 'huge.y4m'], 'over the limit'),
        'empty.mp4': 'empty',
        'page.mp4': 'not a video',
        'absent.mp4': 'missing',
    }
