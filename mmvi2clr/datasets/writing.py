"""Writing H.264 in MP4, in the plain form that decord reads."""

import os
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from mmvi2clr.datasets.decoding.video import Video
from mmvi2clr.errors import InputError
from mmvi2clr.files import atomic_write

DEFAULT_CRF = 20
DEFAULT_SHORT_SIDE = 160
KEYFRAME_INTERVAL = 8


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[np.ndarray],
    fps: float = 25,
    crf: int = DEFAULT_CRF,
) -> None:
    """Encodes H x W x 3 uint8 RGB frames, tuned to be quick to seek in and to decode."""
    import av
    from av.video.reformatter import VideoReformatter

    options = {'crf': str(crf), 'g': str(KEYFRAME_INTERVAL), 'bf': '0'}
    options |= {'preset': 'veryfast', 'tune': 'fastdecode'}
    reformatter = VideoReformatter()
    with atomic_write(os.fspath(path)) as file, av.open(file, 'w', format='mp4') as container:
        stream = container.add_stream('libx264', Fraction(fps).limit_denominator(1001), options)
        encoder = stream.codec_context
        encoder.thread_count = 1  # The same bytes on any machine.
        count = 0
        for count, pixels in enumerate(frames, 1):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), 'rgb24')
            if count == 1:
                encoder.width, encoder.height = frame.width, frame.height
                encoder.pix_fmt = 'yuv444p' if frame.width % 2 or frame.height % 2 else 'yuv420p'
            frame = reformatter.reformat(frame, format=encoder.pix_fmt, threads=1)
            container.mux(stream.encode(frame))
        if not count:
            raise InputError(f'{path}: there are no frames to write')
        container.mux(stream.encode())


def write_smaller(video: Video, path: str, short_side: int, crf: int) -> None:
    """A decoder job: writes every frame, upright, scaled down to even sides."""
    scale = min(1, short_side / min(video.size))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in video.size)
    write_video(path, video.frames(range(video.length), (width, height)), video.fps, crf)
