"""The fixed views of many videos. A recording's segments come from one decoding, front to back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from mmvi2clr.datasets.clip_plans import (
    Clip,
    ClipSpec,
    cut,
    decoding_size,
    plan_clips,
    plan_middles,
)
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.video.base import BadFile, Size, UnreadableVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import stream
from mmvi2clr.video.segments import Segment

Views = dict[str, np.ndarray]
Stretch = list[tuple[int, Segment]]
"""Rows and their segments: one whole file, or some segments of one file by their starts."""

MIDDLES = 'frames'
"""The view that takes only the middle frames of its spec's clips."""
# Bounds the plan that a decoder holds, and lets workers share one long recording.
_SEGMENTS_AT_ONCE = 256


def stretches(rows: Iterable[tuple[int, Segment]]) -> list[Stretch]:
    rows = list(rows)
    found = [[row] for row in rows if row[1].is_whole]
    parts = sorted((row for row in rows if not row[1].is_whole), key=lambda row: row[1])
    for _, group in groupby(parts, lambda row: row[1].path):
        same = list(group)
        found += (
            same[at : at + _SEGMENTS_AT_ONCE] for at in range(0, len(same), _SEGMENTS_AT_ONCE)
        )
    return found


def sweep(
    stretch: Stretch, specs: Mapping[str, ClipSpec], timeout: float
) -> Iterator[tuple[int, Views | str]]:
    """Each row, with a view for each of `specs` or else the reason why it is unreadable."""
    left = dict(stretch)
    while left:
        if specs and not stretch[0][1].is_whole:
            with suppress(UnreadableVideo):
                for row, views in _streamed(left, specs, timeout):
                    del left[row]
                    yield row, views
        if left:  # Alone, the first segment shows whether the fault is its own.
            row = next(iter(left))
            yield row, _alone(left.pop(row), specs, timeout)


def _streamed(
    segments: Mapping[int, Segment], specs: Mapping[str, ClipSpec], timeout: float
) -> Iterator[tuple[int, Views | str]]:
    opening = Segment(next(iter(segments.values())).path, 0, 1e-3).address
    return stream(_decode_once, opening, dict(segments), dict(specs), timeout=timeout)


def _alone(segment: Segment, specs: Mapping[str, ClipSpec], timeout: float) -> Views | str:
    views = {}
    try:
        for name, spec in specs.items():
            reader = ClipReader(spec, timeout)
            read = reader.read_middles if name == MIDDLES else reader.read
            views[name] = read(segment.address, None)
    except UnreadableVideo as error:
        return error.reason
    return views


@dataclass
class _Unfinished:
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    views: Views = field(default_factory=dict)
    frames_left: int = 0


def _decode_once(
    opening: Excerpt, segments: dict[int, Segment], specs: dict[str, ClipSpec]
) -> Iterator[tuple[int, Views | str]]:
    """A decoder job. A segment's views take memory from its first frame to its last."""
    video, unfinished = opening.whole, {}
    uses: dict[int, list[tuple[int, str, Size, Clip, tuple[int, int]]]] = defaultdict(list)
    for row, (_, start, end) in segments.items():
        try:
            excerpts = {name: Excerpt(video, start, end, spec.fps) for name, spec in specs.items()}
        except BadFile as error:
            yield row, str(error)
            continue
        state = unfinished[row] = _Unfinished()
        for name, spec in specs.items():
            plan = plan_middles if name == MIDDLES else plan_clips
            clips = plan(spec, excerpts[name].length, video.size, None)
            side = spec.image_size or spec.size if name == MIDDLES else spec.size
            size = decoding_size(video.size, clips, side)
            state.shapes[name] = (len(clips), len(clips[0].frames), side, side, 3)
            for at, clip in enumerate(clips):
                state.frames_left += len(clip.frames)
                for step, number in enumerate(excerpts[name].numbers(clip.frames)):
                    uses[number].append((row, name, size, clip, (at, step)))

    wanted = sorted(uses)
    for number, picture in zip(wanted, video.pictures(wanted), strict=True):
        pixels = {size: picture.pixels(size) for size in {use[2] for use in uses[number]}}
        for row, name, size, clip, place in uses.pop(number):
            state = unfinished[row]
            if name not in state.views:
                state.views[name] = np.empty(state.shapes[name], np.uint8)
            cut([pixels[size]], clip, [state.views[name][place]])
            state.frames_left -= 1
            if not state.frames_left:
                yield row, unfinished.pop(row).views
