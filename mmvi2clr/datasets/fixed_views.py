"""The fixed views of many videos. A recording's segments come from one decoding, front to back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mmvi2clr.datasets.clip_plans import ClipSpec, Crop, plan_clips
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.datasets.cropping import crop_rgb, decoding_size
from mmvi2clr.video.base import BadFile, Size, TimedVideo, UnreadableVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import stream
from mmvi2clr.video.segments import Segment

Views = dict[str, np.ndarray]
SegmentGroup = list[tuple[int, Segment]]
"""Rows and their segments: one whole file, or some segments of one file in order of time."""

# Bounds the plan that a decoder holds, and lets workers share one long recording.
_SEGMENTS_AT_ONCE = 256


def group_by_file(rows: Iterable[tuple[int, Segment]]) -> list[SegmentGroup]:
    """Groups the segments that one decoding can serve. Whole files come first, each alone."""
    groups = []
    parts = []
    for row, segment in rows:
        if segment.is_whole:
            groups.append([(row, segment)])
        else:
            parts.append((row, segment))
    parts.sort(key=lambda part: part[1])
    for _, same_file in groupby(parts, lambda part: part[1].path):
        in_file = list(same_file)
        for first in range(0, len(in_file), _SEGMENTS_AT_ONCE):
            groups.append(in_file[first : first + _SEGMENTS_AT_ONCE])
    return groups


def read_fixed_views(
    group: SegmentGroup, specs: Mapping[str, ClipSpec], timeout: float
) -> Iterator[tuple[int, Views | str]]:
    """Yields each row, with a view for each of `specs` or else the reason why it is unreadable."""
    left = dict(group)
    while left:
        first = next(iter(left.values()))
        if specs and not first.is_whole:
            with suppress(UnreadableVideo):
                results = stream(
                    _decode_once, first.path, dict(left), dict(specs), timeout=timeout, raw=True
                )
                for row, views in results:
                    del left[row]
                    yield row, views
        if left:  # Read alone, the next segment shows whether a failure was its own.
            row = next(iter(left))
            yield row, _read_alone(left.pop(row), specs, timeout)


def _read_alone(segment: Segment, specs: Mapping[str, ClipSpec], timeout: float) -> Views | str:
    try:
        return {
            name: ClipReader(spec, timeout).read(segment.address, None)
            for name, spec in specs.items()
        }
    except UnreadableVideo as error:
        return error.reason


class _Use(NamedTuple):
    """One place where a frame of the recording goes."""

    row: int
    view: str
    clip: int
    step: int
    decoding_size: Size
    crop: Crop


def _decode_once(
    video: TimedVideo, segments: dict[int, Segment], specs: dict[str, ClipSpec]
) -> Iterator[tuple[int, Views | str]]:
    """A decoder job. A segment's views take memory only from its first frame to its last."""
    uses: dict[int, list[_Use]] = defaultdict(list)
    frames_left = {}
    for row, segment in segments.items():
        try:
            planned = list(_plan_uses(video, row, segment, specs))
        except BadFile as error:
            yield row, str(error)
            continue
        frames_left[row] = len(planned)
        for number, use in planned:
            uses[number].append(use)

    unfinished: dict[int, Views] = {}
    wanted = sorted(uses)
    for number, picture in zip(wanted, video.pictures(wanted), strict=True):
        sizes = {use.decoding_size for use in uses[number]}
        pixels = {size: picture.pixels(size) for size in sizes}
        for use in uses.pop(number):
            if use.row not in unfinished:
                unfinished[use.row] = {
                    name: np.empty(spec.shape, np.uint8) for name, spec in specs.items()
                }
            target = unfinished[use.row][use.view][use.clip, use.step]
            crop_rgb(pixels[use.decoding_size], use.crop, target)
            frames_left[use.row] -= 1
            if frames_left[use.row] == 0:
                yield use.row, unfinished.pop(use.row)


def _plan_uses(
    video: TimedVideo, row: int, segment: Segment, specs: Mapping[str, ClipSpec]
) -> Iterator[tuple[int, _Use]]:
    """Yields the numbers in `video` of the frames that a segment's views need, with their uses."""
    for name, spec in specs.items():
        excerpt = Excerpt(video, segment.start, segment.end, spec.fps)
        clips = plan_clips(spec, excerpt.length, video.size, None)
        size = decoding_size(video.size, clips, spec.size)
        for clip_number, clip in enumerate(clips):
            for step, number in enumerate(excerpt.numbers(clip.frames)):
                yield number, _Use(row, name, clip_number, step, size, clip.crop)
