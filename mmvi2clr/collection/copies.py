"""Finding a clip's very frames in a recording: features hardly tell two takes of a scene apart."""

from collections.abc import Iterable
from contextlib import suppress

from mmvi2clr.footage.copies import locate
from mmvi2clr.footage.fingerprints import fingerprint
from mmvi2clr.video.base import UnreadableVideo
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.segments import Segment

_LONGEST = 10.0  # seconds of the clip


def find_copies(clip: Segment, places: Iterable[Segment]) -> list[Segment]:
    """Around each place, the copy of the clip's first seconds, if there is one. Best first."""
    clip = clip._replace(end=min(clip.end, clip.start + _LONGEST, duration_of(clip.path)))
    wanted = fingerprint(clip.address)
    seconds = clip.end - clip.start
    found = []
    for path, start, end in places:
        around = Segment(path, max(0, start - seconds), min(end, start + _LONGEST) + seconds)
        with suppress(UnreadableVideo):
            if match := locate(wanted.thumbnails, fingerprint(around.address).thumbnails):
                offset, similarity = match
                begins = round(max(0, around.start + offset), 3)
                found.append((-similarity, Segment(path, begins, round(begins + seconds, 3))))
    return [segment for _, segment in sorted(found)]
