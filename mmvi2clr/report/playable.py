"""Small copies, for the page to hold, of videos that browsers cannot play from their files."""

import base64
import math
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from mmvi2clr.utils.cache import RowCache
from mmvi2clr.video.base import TimedVideo
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.process import DEFAULT_TIMEOUT, in_parallel, run
from mmvi2clr.video.segments import Segment
from mmvi2clr.video.writing import write_smaller

_MOST_COPIES = 100
_BYTES_FOR_ALL = 20_000_000
_LONGEST = 60  # seconds
_PIXELS_FOR_ALL = 1e10  # to decode
_SHORT_SIDE = 240
_CRF = 28


def playable_copies(addresses: Sequence[str]) -> dict[str, str]:
    """By address, an MP4 as a data URL, for those of the first videos that need one."""
    wanted = addresses[:_MOST_COPIES]
    keys = {address: cache_key(address) for address in wanted}
    cache = RowCache('playable', {'inputs': f'{_SHORT_SIDE} {_CRF} {_LONGEST}'})
    cached = cache.read(list(keys.values()))
    copies = {}
    size = 0
    pixels = 0

    def copy(address: str) -> tuple[bytes, int] | None:
        if size > _BYTES_FOR_ALL or pixels > _PIXELS_FOR_ALL:
            return None
        if keys[address] in cached:
            return cached[keys[address]].tobytes(), 0
        path = os.path.abspath(Segment.at(address).path)
        return run(_copy_if_needed, address, path, timeout=DEFAULT_TIMEOUT, decoder='pyav')

    for address, result in zip(wanted, in_parallel(copy, wanted), strict=True):
        if not isinstance(result, tuple):
            continue
        content, decoded = result
        if keys[address] not in cached:
            cache.add(keys[address], np.frombuffer(content, np.uint8))
        if content:
            copies[address] = f'data:video/mp4;base64,{base64.b64encode(content).decode()}'
            size += len(content)
            pixels += decoded
    cache.flush()
    return copies


def _copy_if_needed(video: TimedVideo, path: str) -> tuple[bytes, int]:
    """A decoder job: the copy, and how many pixels were decoded for it."""
    if video.duration > _LONGEST or _browsers_play(path):
        return b'', 0
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, 'copy.mp4')
        write_smaller(video, str(target), _SHORT_SIDE, _CRF)
        return target.read_bytes(), video.length * math.prod(video.size)


def _browsers_play(path: str) -> bool:
    import av

    with suppress(av.FFmpegError, OSError), av.open(path) as container:
        is_known_format = bool({'mp4', 'webm'} & set(container.format.name.split(',')))
        codec = container.streams.video[0].codec_context.codec.canonical_name
        return is_known_format and codec in ('h264', 'vp8', 'vp9', 'av1')
    return False
