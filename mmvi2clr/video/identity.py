"""The key under which anything that was learned about a video is cached."""

import hashlib
import os

from mmvi2clr.video.segments import Segment


def cache_key(address: str) -> str:
    """A video is known by its real path, and the size and time of change of its file or frames.

    A missing video has the key ''.
    """
    segment = Segment.at(address)
    identity = [segment._replace(path=os.path.realpath(segment.path)).address]
    try:
        files = [segment.path]
        if os.path.isdir(segment.path):
            files += sorted(entry.path for entry in os.scandir(segment.path) if entry.is_file())
        for status in map(os.stat, files):
            identity += [str(status.st_size), str(status.st_mtime_ns)]
    except (OSError, ValueError):
        return ''
    return hashlib.sha256(os.fsencode('\0'.join(identity))).hexdigest()[:32]
