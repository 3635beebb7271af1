"""Finding the videos that a stored file names, after either of them has moved."""

import logging
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from mmvi2clr.video.segments import Segment

_PROBES = 100


def locator(
    paths: list[str], file: str | Path, saved_in: str, video_root: str | os.PathLike | None
) -> Callable[[str], str]:
    """Turns an address that `file` holds into one that can be opened.

    Relative paths start beside the file or, if the file alone was moved, in the folder that it
    was `saved_in`. Videos that are in neither are looked for by the ends of their paths.
    """
    folder = os.path.realpath(Path(file).parent)
    root = os.path.abspath(os.path.expanduser(video_root or folder))
    ways: list[Callable[[str], str]] = [
        partial(_starting_in, folder),
        partial(_starting_in, saved_in),
        partial(_by_its_end, root, saved_in),
    ]
    probes = paths[:: len(paths) // _PROBES + 1]
    found = [sum(os.path.exists(Segment.at(way(path)).path) for path in probes) for way in ways]
    if max(found):
        return cache(ways[found.index(max(found))])
    if not saved_in and not os.path.isabs(paths[0]):
        return str  # names that may be no paths at all
    logging.getLogger('mmvi2clr').warning(
        f'{file}: its videos are not at {ways[0](paths[0])} and so on. If they have moved, give '
        'their folder with --video-root.'
    )
    return ways[0]


def _starting_in(folder: str, address: str) -> str:
    return os.path.normpath(os.path.join(folder, address))


def _by_its_end(root: str, saved_in: str, address: str) -> str:
    """Where it was if it is still there, and else the longest end of its path under `root`."""
    segment = Segment.at(_starting_in(saved_in, address))
    parts = Path(segment.path).parts
    ends = (os.path.join(root, *parts[first:]) for first in range(len(parts)))
    return segment._replace(path=next(filter(os.path.exists, ends), segment.path)).address
