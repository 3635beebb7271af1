"""Writing H.264 in MP4, in a plain form that is quick to seek in and to decode."""

import os
import tempfile
import time
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.base import TimedVideo, UnreadableVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel, run

DEFAULT_CRF = 20
DEFAULT_SHORT_SIDE = 160
KEYFRAME_INTERVAL = 8
_TICK = Fraction(1, 90_000)
_TRIAL_VIDEOS = 8
_TRIAL_SECONDS = 2


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[np.ndarray],
    fps: float = 25,
    crf: int = DEFAULT_CRF,
    times: Sequence[float] | None = None,
) -> None:
    """Encodes H x W x 3 uint8 RGB frames, tuned to be quick to seek in and to decode.

    Args:
        path: The MP4 file to write.
        frames: The frames, all of one size.
        fps: Their rate. With `times`, it only sets how long the last frame lasts.
        crf: x264's quality. Lower is better, and larger.
        times: Each frame's second, if they are not evenly spaced.
    """
    import av
    from av.video.reformatter import VideoReformatter

    options = {'crf': str(crf), 'g': str(KEYFRAME_INTERVAL), 'bf': '0'}
    options |= {'preset': 'veryfast', 'tune': 'fastdecode'}
    reformatter = VideoReformatter()
    with atomic_write(os.fspath(path)) as file, av.open(file, 'w', format='mp4') as container:
        stream = container.add_stream('libx264', Fraction(fps).limit_denominator(1001), options)
        encoder = stream.codec_context
        encoder.thread_count = 1  # The same bytes on any machine.
        if times is not None:
            encoder.time_base = _TICK
        count = 0
        stamp = -1
        for count, pixels in enumerate(frames, 1):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), 'rgb24')
            if count == 1:
                encoder.width = frame.width
                encoder.height = frame.height
                encoder.pix_fmt = 'yuv444p' if frame.width % 2 or frame.height % 2 else 'yuv420p'
            frame = reformatter.reformat(frame, format=encoder.pix_fmt, threads=1)
            if times is not None:
                stamp = max(stamp + 1, round(times[count - 1] / _TICK))
                frame.pts, frame.time_base = stamp, _TICK
            container.mux(stream.encode(frame))
        if not count:
            raise InputError(f'{path}: there are no frames to write')
        container.mux(stream.encode())


def write_smaller(video: TimedVideo, path: str, short_side: int, crf: int) -> None:
    """A decoder job: writes every frame at its time, as it is shown, scaled down to even sides."""
    scale = min(1, short_side / min(video.size))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in video.size)
    frames = video.frames(range(video.length), (width, height))
    times = video.times
    if np.allclose(times, np.arange(len(times)) / video.fps, rtol=0, atol=1e-3):
        write_video(path, frames, video.fps, crf)
        return
    # A player's clock starts at the first frame, so a late one is shown from 0 on.
    last_step = video.duration - times[-1]
    write_video(path, frames, 1 / max(last_step, 1e-3), crf, [0, *times[1:].tolist()])


class PreparationCost(NamedTuple):
    cpu_seconds: float
    bytes: float


def preparation_cost(addresses: Sequence[str]) -> PreparationCost:
    """What `prepare` would take by default, judged by the starts of a few evenly spaced videos."""
    sample = addresses[:: 1 + len(addresses) // _TRIAL_VIDEOS]
    trials = in_parallel(lambda each: run(_trial_cost, each, timeout=DEFAULT_TIMEOUT), sample)
    costs = [(0, 0) if isinstance(each, UnreadableVideo) else each for each in trials]
    return PreparationCost(*(len(addresses) * np.mean(costs, axis=0)).tolist())


def _trial_cost(video: TimedVideo) -> tuple[float, float]:
    start = Excerpt(video, 0, _TRIAL_SECONDS, None)
    began = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, 'trial.mp4')
        write_smaller(start, path, DEFAULT_SHORT_SIDE, DEFAULT_CRF)
        scale = video.length / start.length
        return scale * (time.process_time() - began), scale * os.path.getsize(path)
