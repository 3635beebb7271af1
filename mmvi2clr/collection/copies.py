"""Finding a clip's very frames in a recording: features hardly tell two takes of a scene apart."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from mmvi2clr.video.base import UnreadableVideo, Video
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.segments import Segment

_FPS, _SIZE, _LONGEST = 25, (16, 16), 10.0
_SAME_MOTION = 0.85


def find_copies(clip: Segment, places: Iterable[Segment]) -> list[Segment]:
    """Around each place, the stretch that moves just as the clip's first seconds do, if one does.

    The best match comes first.
    """
    wanted = _thumbnails(clip._replace(end=min(clip.end, clip.start + _LONGEST)))
    seconds, found = len(wanted) / _FPS, []
    for path, start, end in places:
        around = Segment(path, max(0, start - seconds), min(end, start + _LONGEST) + seconds)
        with suppress(UnreadableVideo):
            match, offset = max(_matches(wanted, _thumbnails(around)), default=(0, 0))
            begins = round(around.start + offset / _FPS, 3)
            found += [(-match, Segment(path, begins, round(begins + seconds, 3)))] * (
                match >= _SAME_MOTION
            )
    return [segment for _, segment in sorted(found)]


def _matches(wanted: np.ndarray, frames: np.ndarray) -> Iterator[tuple[float, int]]:
    """At each offset, the correlation of what is left when the still background is taken away."""
    motion = wanted - wanted.mean(0)
    for offset in range(len(frames) - len(wanted) + 1):
        other = frames[offset : offset + len(wanted)]
        other = other - other.mean(0)
        scale = float(np.linalg.norm(motion) * np.linalg.norm(other))
        yield float(np.vdot(motion, other)) / max(scale, 1), offset


def _thumbnails(segment: Segment) -> np.ndarray:
    return run(_small, segment.address, timeout=DEFAULT_TIMEOUT, fps=_FPS).astype(np.float32)


def _small(video: Video) -> np.ndarray:
    return np.stack(list(video.frames(range(video.length), _SIZE)))
