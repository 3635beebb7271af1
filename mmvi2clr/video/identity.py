"""Which video a file holds: for the cache on this machine, and wherever it is moved or copied."""

import hashlib
import os

from mmvi2clr.video.segments import Segment

_SAMPLE_BYTES = 4096
# An MP4 box that players skip: its length, its type, our name, and then 16 digits of a hash.
_MARK_BYTES = 32
_MARK = _MARK_BYTES.to_bytes(4, 'big') + b'free' + b'mmvi2clr'


def cache_key(address: str) -> str:
    """A video is known by its real path, and the size and time of change of its file or frames.

    A missing video has the key ''.
    """
    segment = Segment.at(address)
    identity = [segment._replace(path=os.path.realpath(segment.path)).address]
    try:
        files = [segment.path]
        if os.path.isdir(segment.path):
            files += _frames_in(segment.path)
        for status in map(os.stat, files):
            identity += [str(status.st_size), str(status.st_mtime_ns)]
    except (OSError, ValueError):
        return ''
    return hashlib.sha256(os.fsencode('\0'.join(identity))).hexdigest()[:32]


def content_hash(path: str) -> str:
    """Of a file's size and three samples of its bytes, or of three frames of a folder.

    A marked copy has its original's. Checkpoints store these hashes, so they must never change.
    """
    try:
        if os.path.isdir(path):
            frames = _frames_in(path)
            samples = [content_hash(frames[len(frames) * third // 3]) for third in range(3)]
            return short_hash(f'{len(frames)} {samples}')
        if size := os.path.getsize(path):
            return original_of(path) or short_hash(str(size).encode() + _samples(path, size))
    except (OSError, ValueError, IndexError):
        pass  # Its reader will say what is wrong with it.
    return short_hash(os.path.abspath(path))


def mark_as_copy(copy: str | os.PathLike[str], original: str) -> None:
    """Notes in the MP4 file `copy` that it shows the footage of `original`."""
    with open(copy, 'ab') as file:
        file.write(_MARK + content_hash(original).encode())


def original_of(path: str | os.PathLike[str]) -> str:
    """The `content_hash` with which a file is marked, or ''."""
    with open(path, 'rb') as file:
        file.seek(max(0, os.path.getsize(path) - _MARK_BYTES))
        return file.read().decode() if file.read(len(_MARK)) == _MARK else ''


def short_hash(content: str | bytes) -> str:
    return hashlib.blake2b(os.fsencode(content), digest_size=8).hexdigest()


def _samples(path: str, size: int) -> bytes:
    samples = b''
    with open(path, 'rb') as file:
        for quarter in (1, 2, 3):
            file.seek(size * quarter // 4)
            samples += file.read(_SAMPLE_BYTES)
    return samples


def _frames_in(folder: str) -> list[str]:
    return sorted(entry.path for entry in os.scandir(folder) if entry.is_file())
