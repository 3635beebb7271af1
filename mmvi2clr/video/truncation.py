"""Whether a file is shorter than its header says, or comes in fragments. FFmpeg hides both."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

_FIRST_BOXES = (b'ftyp', b'moov', b'mdat', b'free', b'wide', b'skip')
_MEDIA_BOXES = (b'mdat', b'moov', b'moof')
_MATROSKA = b'\x1a\x45\xdf\xa3'
_MATROSKA_SEGMENT = b'\x18\x53\x80\x67'


def lacks_bytes(path: str) -> bool:
    """Knows AVI, Matroska and MP4. Whether frames are lost too is for the decoder to tell."""
    total = os.path.getsize(path)
    with open(path, 'rb') as file:
        head = file.read(256)
        if head[:4] == b'RIFF':
            return _riff_length(file, total) > total
        if head[:4] == _MATROSKA:
            return _matroska_length(head) > total
        if head[4:8] in _FIRST_BOXES:
            return _mp4_length(file, total) > total
    return False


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
    """The end of the segment, which holds all the rest, or 0 if that is not stated."""
    _, _, after = head.partition(_MATROSKA_SEGMENT)
    if not after or after[0] == 0:
        return 0
    width = 9 - after[0].bit_length()  # The size's leading zeros tell how many bytes it has.
    all_ones = 2 ** (7 * width) - 1
    size = int.from_bytes(after[:width], 'big') & all_ones
    if size == all_ones:
        return 0
    return len(head) - len(after) + width + size


def has_fragments(path: str) -> bool:
    """Whether an MP4 has frames that the table in its header does not list."""
    with open(path, 'rb') as file:
        return any(kind == b'moof' for kind, _ in _boxes(file, os.path.getsize(path)))


def _mp4_length(file: BinaryIO, total: int) -> int:
    """The end of the last box that holds media. Cameras append data that is not a box at all."""
    return max((end for kind, end in _boxes(file, total) if kind in _MEDIA_BOXES), default=0)


def _boxes(file: BinaryIO, total: int) -> Iterator[tuple[bytes, int]]:
    """The kind and the end of each of an MP4's outer boxes."""
    position = 0
    while position + 8 <= total:
        file.seek(position)
        size, kind, long_size = struct.unpack('>I4sQ', file.read(16).ljust(16))
        if size == 0:  # The box runs to the end of the file.
            break
        position += max(16, long_size) if size == 1 else max(8, size)
        yield kind, position
