"""What a container's header reveals without a decoder: missing bytes, and an MP4's video track.

FFmpeg hides the first. Asking it for the second would add a fifth or more to each clip that decord
reads, and decord must also work where PyAV is absent.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mmvi2clr.video.base import DEFAULT_FPS, LONG, BadFile, Size, check_size

_FIRST_BOXES = (b'ftyp', b'moov', b'mdat', b'free', b'wide', b'skip')
_MATROSKA = b'\x1a\x45\xdf\xa3'
_UPRIGHT = (1 << 16, 0, 0, 1 << 16)


@dataclass(frozen=True)
class PlainH264:
    """A short MP4's only video track, upright, with every sample shown and every GOP closed.

    Files with equal `settings` have the same shape of pixel and the same colours.
    """

    length: int
    size: Size
    fps: float
    settings: bytes


def inspect(path: str) -> PlainH264 | None:
    """None for any other kind of video. Raises `BadFile` for one without pictures."""
    if lacks_bytes(path):
        return None
    with open(path, 'rb') as file:
        try:
            start, end = next(span for kind, *span in _top_boxes(file) if kind == b'moov')
            file.seek(start)
            return _plain_h264(memoryview(file.read(end - start)))
        except (StopIteration, KeyError, ValueError, IndexError, struct.error):
            return None  # An unusual header is for FFmpeg to judge.


def lacks_bytes(path: str) -> bool:
    """Whether the file is shorter than it says. Whether frames are lost is for the decoder."""
    with open(path, 'rb') as file:
        head, total = file.read(256), file.seek(0, 2)
        if head[:4] == b'RIFF':
            return _riff_length(file, total) > total
        if head[:4] == _MATROSKA:
            return _matroska_length(head) > total
        # Cameras append data that is not a box at all.
        boxes = (b'mdat', b'moov', b'moof')
        return any(end > total for kind, _, end in _top_boxes(file) if kind in boxes)


def _riff_length(file: BinaryIO, total: int) -> int:
    position = 0
    while position + 8 <= total:  # An AVI over 1 GB is a series of RIFF chunks.
        file.seek(position)
        kind, size = struct.unpack('<4sI', file.read(8))
        if kind != b'RIFF' or size == 0xFFFFFFFF:  # The latter was written to a pipe.
            break
        position += 8 + size + size % 2
    return position


def _matroska_length(head: bytes) -> int:
    start = head.find(b'\x18\x53\x80\x67') + 4  # The segment holds all the rest.
    if not (4 <= start < len(head) and head[start]):
        return 0
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[start : start + width], 'big') & unknown
    return 0 if size == unknown else start + width + size


def _box_header(head: bytes | memoryview, left: int) -> tuple[bytes, int, int]:
    """A box's kind, its header's length and its whole length."""
    size, kind = struct.unpack_from('>I4s', head)
    if size == 1:
        return kind, 16, max(16, struct.unpack_from('>Q', head, 8)[0])
    return kind, 8, max(8, size or left)


def _top_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each one's kind, and where its content starts and ends. None, if the file is no MP4."""
    position, total = 0, file.seek(0, 2)
    while position + 8 <= total:
        file.seek(position)
        kind, header, size = _box_header(file.read(16).ljust(16), total - position)
        if not position and kind not in _FIRST_BOXES:
            return
        yield kind, position + header, position + size
        position += size


def _children(box: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(box) >= 8:
        kind, header, size = _box_header(box, len(box))
        yield kind, box[header:size]
        box = box[size:]


def _flatten(box: memoryview) -> dict[bytes, memoryview]:
    found: dict[bytes, memoryview] = {}
    for kind, child in _children(box):
        if kind in (b'mdia', b'minf', b'stbl', b'edts'):
            found = _flatten(child) | found  # QuickTime has a second, deeper `hdlr`.
        else:
            found[kind] = child
    return found


def _table(box: memoryview, columns: int) -> np.ndarray:
    rows = int.from_bytes(box[4:8], 'big')
    return np.frombuffer(box, '>i4', rows * columns, 8).reshape(rows, columns).astype(np.int64)


def _timescale(header: memoryview) -> int:
    return struct.unpack_from('>I', header, 20 if header[0] else 12)[0]


def _plain_h264(movie: memoryview) -> PlainH264 | None:
    top = dict(_children(movie))
    tracks = [_flatten(box) for kind, box in _children(movie) if kind == b'trak']
    videos = [track for track in tracks if track[b'hdlr'][8:12] == b'vide']
    if tracks and not videos:
        raise BadFile('it has no video stream; leave it out')
    if len(videos) != 1 or b'mvex' in top:  # Fragments have their own indexes.
        return None
    track = videos[0]
    descriptions, codec, width, height = struct.unpack_from('>4xI4x4s24xHH', track[b'stsd'])
    check_size(width, height)
    matrix = struct.unpack('>ii4xii', track[b'tkhd'][-44:-24])
    if (descriptions, codec) != (1, b'avc1') or matrix != _UPRIGHT:
        return None

    length = int.from_bytes(track[b'stsz'][8:12], 'big')
    if not (width and height and 0 < length < LONG):
        return None
    durations = _per_sample(track[b'stts'], length)
    times = durations.cumsum() - durations
    if b'ctts' in track:
        times += _per_sample(track[b'ctts'], length)
    keys = _table(track[b'stss'], 1)[:, 0] - 1 if b'stss' in track else np.arange(length)
    scale = _timescale(track[b'mdhd'])
    if not _closed_gops(times, keys):
        return None
    if b'elst' in track and not _shows_all(track[b'elst'], times, scale, _timescale(top[b'mvhd'])):
        return None
    fps = length * scale / int(durations.sum()) if scale and durations.any() else DEFAULT_FPS
    boxes = _children(track[b'stsd'][94:])  # what follows the fixed part of the one description
    settings = b''.join([*(box for kind, box in boxes if kind != b'btrt'), track[b'tkhd'][-8:]])
    return PlainH264(length, (width, height), fps, settings)


def _per_sample(runs: memoryview, length: int) -> np.ndarray:
    counts, values = _table(runs, 2).T
    if counts.sum() != length:
        raise ValueError('the sample tables disagree')
    return np.repeat(values, counts)


def _closed_gops(times: np.ndarray, keys: np.ndarray) -> bool:
    """Whether each keyframe has the same place in display order as in the file."""
    order = np.argsort(times, kind='stable')
    distinct = np.diff(times[order]).all()
    return bool(distinct and keys[0] == 0 and (order[keys] == keys).all())


def _shows_all(edits: memoryview, times: np.ndarray, scale: int, movie_scale: int) -> bool:
    count = int.from_bytes(edits[4:8], 'big')
    layout = struct.Struct('>Qqi' if edits[0] else '>Iii')
    entries = layout.iter_unpack(edits[8 : 8 + count * layout.size])
    shown = [(duration, start) for duration, start, _ in entries if start >= 0]
    if len(shown) != 1:
        return False
    duration, start = shown[0]
    return start <= times.min() and (int(times.max()) - start) * movie_scale < duration * scale
