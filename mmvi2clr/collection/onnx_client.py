"""Labels videos with ONNX Runtime, NumPy and PyAV alone: python THIS_FILE MODEL.onnx VIDEO...

It prints a line for each video, window or event: the name, the label, the confidence and, if it is
unlike the labelled videos, `unlike`. `mmvi2clr export` copies this file, so it imports nothing of
that package. Tests hold it to the pixels that `mmvi2clr predict` reads.
"""

import json
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any

import av
import numpy as np

FORMAT_VERSION = 2
IMAGES = ('.bmp', '.jpeg', '.jpg', '.png', '.tif', '.tiff', '.webp')
HDR_TRANSFERS = (16, 18)
UNSPECIFIED = 2

Options = dict[str, Any]
Span = tuple[float, float]


class Video:
    """A first pass finds when each frame is shown, and how it is turned."""

    def __init__(self, path: str) -> None:
        if os.path.isdir(path) or path.lower().endswith(IMAGES):
            raise ValueError('it is an image or a folder; make a video with `mmvi2clr prepare`')
        self.path = path
        stamps: list[float] = []
        with self.opened() as (file, stream), ffmpeg_errors() as errors:
            for frame in self.decode(file, stream):
                if not stamps:
                    self.note_layout(frame, float(stream.sample_aspect_ratio or 1))
                stamps.append(np.nan if frame.pts is None else frame.pts)
            is_cut = re.search('ended prematurely|partial file', str(errors)) or is_cut_avi(path)
            if is_cut or self.ends_early:
                raise ValueError('it is truncated; fetch it again')
            if not stamps:
                raise ValueError('none of its frames can be decoded')
            self.note_times(np.array(stamps) * float(stream.time_base), file, stream)

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Any]]:
        """The file, and its default video track or else its widest."""
        options: Any = {'metadata_errors': 'ignore'} if int(av.__version__[:2]) < 19 else {}
        options['container_options'] = {'protocol_whitelist': 'file'}  # no playlist's network
        with av.open(self.path, **options) as file:
            kinds = av.stream.Disposition
            tracks = [one for one in file.streams.video if not one.disposition & kinds.attached_pic]
            if not tracks or not all(track.codec_context for track in tracks):
                raise ValueError('it has no video stream, or one that FFmpeg cannot decode')
            stream = max(tracks, key=lambda one: (kinds.default in one.disposition, one.width))
            stream.thread_count = 1
            yield file, stream

    def decode(self, file: Any, stream: Any) -> Iterator[Any]:
        self.ends_early = False
        packets = (packet for packet in file.demux(stream) if packet.size)
        for packet in dropwhile(lambda packet: not packet.is_keyframe, packets):
            self.ends_early = packet.is_corrupt
            yield from stream.decode(packet)
        yield from stream.decode(None)

    def note_layout(self, frame: Any, pixel_aspect: float) -> None:
        is_deep_grey = frame.format.name.startswith('gray') and frame.format.bits_per_pixel > 10
        if frame.color_trc in HDR_TRANSFERS or is_deep_grey:
            raise ValueError('it is HDR or deep grey; map it to 8 bits with `mmvi2clr prepare`')
        is_square = abs(pixel_aspect - 1) < 0.01  # scalers leave ratios such as 4096:4083 behind
        width = frame.width if is_square else round(frame.width * pixel_aspect)
        self.size = np.array([frame.height, width])
        matrix = frame.side_data.get('DISPLAYMATRIX')
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5]
        self.is_sideways = abs(b) > abs(a)
        down_and_across = (b, c) if self.is_sideways else (d, a)
        self.flips = tuple(axis for axis, step in enumerate(down_and_across) if step < 0)

    def note_times(self, seconds: np.ndarray, file: Any, stream: Any) -> None:
        """On a player's clock. Where time stands still or goes back, a usual step is taken."""
        first = 0.0
        if file.format.name == 'avi':  # It stores the times of decoding.
            seconds = np.sort(seconds)
        elif file.start_time is not None:
            first = max(0, round(np.nan_to_num(seconds[0] - file.start_time / av.time_base), 5))
        steps = np.diff(seconds)
        rate = float(stream.average_rate or stream.guessed_rate or 25)
        self.step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / rate
        self.times = np.cumsum([first, *np.where(steps > 0, steps, self.step)]).round(6)
        self.duration = round(self.times[-1] + self.step, 6)

    def frame_numbers(self, span: Span, view: Options) -> np.ndarray:
        """Clips × frames. Each clip starts in the middle of its share of the possible starts."""
        start, end = span
        first, stop = self.times.searchsorted([start - 2e-6, end - 2e-6])
        shown = np.arange(first, stop) if first < stop else np.array([max(first - 1, 0)])
        if fps := view['fps']:
            wait = self.times[shown[0]] - start
            if end == math.inf or 0 < wait <= 1.5 * self.step or shown[0] == first == stop:
                start += wait  # Sampling starts with the first frame, unless there is a pause.
            count = max(1, math.ceil((min(end, self.duration) - start) * fps - 1e-3))
            ticks = start + np.arange(count) / fps
            shown = (self.times.searchsorted(ticks + 1e-3) - 1).clip(0, shown[-1])
        length, clips = view['clip_len'], view['num_clips']
        interval = max(1, len(shown) // length) if view.get('spread') else view['frame_interval']
        offsets = np.arange(length) * interval
        starts = max(0, len(shown) - offsets[-1]) * (2 * np.arange(clips) + 1) // (2 * clips)
        return shown[(starts[:, None] + offsets) % len(shown)]

    def square(self, frame: Any, view: Options) -> np.ndarray:
        """The upright frame's centre, or with `squeeze` all of it, at the view's size."""
        size = self.size
        kept = np.ones(2) if view['squeeze'] else size.min() / size
        needed = np.rint(view['size'] / kept).astype(int)
        height, width = np.minimum(size, needed) if size.prod() > 4 * needed.prod() else size
        frame.color_trc = frame.color_primaries = UNSPECIFIED  # PyAV 17 refuses some
        image = frame.reformat(int(width), int(height), 'rgb24', threads=1).to_ndarray()
        if self.is_sideways:
            image, kept = image.swapaxes(0, 1), kept[::-1]
        top, left = np.rint((1 - kept) / 2 * image.shape[:2]).astype(int)
        rows, columns = np.rint(kept * image.shape[:2]).astype(int)
        image = np.flip(image, self.flips)[top : top + rows, left : left + columns]
        return resize(image, view['size']).astype(np.uint8)

    def inputs(self, spans: list[Span], views: dict[str, Options]) -> Iterator[Options]:
        """The graph's inputs for each span, from one more pass."""
        plans = [{name: self.frame_numbers(span, views[name]) for name in views} for span in spans]
        wanted = {number for plan in plans for clips in plan.values() for number in clips.flat}
        held: dict[int, Any] = {}
        with self.opened() as (file, stream):
            coming = (item for item in enumerate(self.decode(file, stream)) if item[0] in wanted)
            for (start, _), plan in zip(spans, plans, strict=True):
                oldest = self.times.searchsorted(start) - 1
                held = {number: frame for number, frame in held.items() if number >= oldest}
                inputs = {}
                for name, clips in plan.items():
                    while clips.max() not in held:
                        held.update([next(coming)])
                    squares = {n: self.square(held[n], views[name]) for n in set(clips.flat)}
                    inputs[name] = np.array([[[squares[n] for n in clip] for clip in clips]])
                yield inputs


@contextmanager
def ffmpeg_errors() -> Iterator[list]:
    """Only FFmpeg's log tells that a Matroska or MP4 file is cut short."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)


def is_cut_avi(path: str) -> bool:
    with open(path, 'rb') as file:
        kind, size = file.read(4), int.from_bytes(file.read(4), 'little')
    return kind == b'RIFF' and os.path.getsize(path) < size < 0xFFFFFFFF


def bilinear(image: np.ndarray, side: int) -> np.ndarray:
    """OpenCV's, to the bit: its weights have 11 bits, and it rounds on the way."""
    image = image.astype(np.int32)
    for axis, shape in ((1, (-1, 1)), (0, (-1, 1, 1))):
        places = ((np.arange(side) + 0.5) * (image.shape[axis] / side) - 0.5).astype(np.float32)
        weights = np.rint(places % 1 * 2048).astype(np.int32).reshape(shape)
        low, high = (
            image.take(np.floor(places).astype(int) + n, axis, mode='clip') for n in (0, 1)
        )
        low, high = low * (2048 - weights), high * weights
        image = (low + high) >> 4 if axis == 1 else ((low >> 16) + (high >> 16) + 2) >> 2
    return image


def resize(image: np.ndarray, side: int) -> np.ndarray:
    reduction = max(image.shape[:2]) / side
    if reduction <= 1.5:
        return bilinear(image, side)
    if reduction <= 2:
        return (bilinear(image, 2 * side).reshape(side, 2, side, 2, 3).sum((1, 3)) + 2) // 4
    for _ in range(2):  # the mean of the area that each new pixel covers, down and then across
        edges = np.arange(side + 1)[:, None] * len(image) / side
        shares = np.diff((edges - np.arange(len(image))).clip(0, 1), axis=0) * side / len(image)
        image = np.tensordot(shares, image, 1).swapaxes(0, 1)
    return np.rint(image)


def spans_of(duration: float, facts: Options) -> list[Span]:
    """The whole video, or its windows. The last of those is moved back to end with the video."""
    window, hop = facts['window'], facts['hop'] or facts['window']
    if not window and duration > (facts.get('longest') or math.inf):
        window = hop = facts['seconds']
    if not window or duration <= window:
        return [(0, duration if window else math.inf)]
    starts = [n * hop for n in range(int((duration - window) / hop + 1e-9) + 1)]
    if hop <= window and duration - window - starts[-1] > 0.1 * hop:
        starts.append(duration - window)
    return [(round(start, 6), round(start + window, 6)) for start in starts]


def events_of(spans: list[Span], scores: np.ndarray, model: Options) -> Iterator[tuple]:
    """Yields (span, rows, class, confidence), by the hidden Markov model in a file's metadata."""
    rows = np.arange(len(scores))
    logs = np.log(scores.astype(float) + 1e-4)
    logs -= logs.mean(axis=1, keepdims=True)
    logits = np.array(model['bias'])
    for (first, last), weight in zip(model['spans'], model['weight'], strict=True):
        near = [logs.take(rows + offset, axis=0, mode='clip') for offset in range(first, last + 1)]
        logits = logits + np.mean(near, axis=0) @ weight
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)

    states = np.array(model['states'])
    transitions = np.array(model['transitions'])
    evidence = model['evidence'] * (logits - model['handicap'])[:, states]
    best = evidence[0]
    came_from = []
    for row in evidence[1:]:  # Viterbi's algorithm
        totals = best[:, None] + transitions
        came_from.append(totals.argmax(axis=0))
        best = totals.max(axis=0) + row
    path = [best.argmax()]
    for earlier in reversed(came_from):
        path.append(earlier[path[-1]])
    chosen = states[path[::-1]]

    middles = np.mean(spans, axis=1)
    borders = np.round([spans[0][0], *(middles[1:] + middles[:-1]) / 2, spans[-1][1]], 6)
    for same in np.split(rows, np.flatnonzero(np.diff(chosen)) + 1):
        number = chosen[same[0]]
        yield borders[[same[0], same[-1] + 1]], same, number, chances[same, number].mean()


def lines_for(path: str, session: Any, facts: Options) -> Iterator[str]:
    video = Video(path)
    spans = spans_of(video.duration, facts)
    outputs = [session.run(None, inputs) for inputs in video.inputs(spans, facts['views'])]
    scores, *more = map(np.concatenate, zip(*outputs, strict=True))
    novelty = more[0] if more else np.zeros(len(spans))
    if 'sequence' in facts:
        answers = events_of(spans, scores, facts['sequence'])
    else:
        best = enumerate(np.argmax(scores / facts['cuts'], axis=1))
        answers = ((spans[row], [row], number, scores[row, number]) for row, number in best)
    for (start, end), rows, number, confidence in answers:
        name = path if end == math.inf else f'{path}#t={start:.10g},{end:.10g}'
        is_event = 'sequence' not in facts or facts['classes'][number] != 'nothing'
        label = facts['classes'][number] if is_event else ''
        if novelty[rows].mean() > 1:
            yield f'{name}\t{label}\t{min(confidence, 1 / len(facts["classes"])):.4f}\tunlike'
        elif is_event:
            yield f'{name}\t{label}\t{confidence:.4f}'


def main(model: str, paths: list[str]) -> int:
    import onnxruntime

    if not os.path.isfile(model):
        sys.exit(f'{model}: no such file.')
    session = onnxruntime.InferenceSession(model)
    metadata = session.get_modelmeta().custom_metadata_map
    if 'cuts' not in metadata:
        sys.exit(f'{model}: has no classes. Export a classifier with `mmvi2clr export --onnx`.')
    facts = {name: json.loads(text) for name, text in metadata.items()}
    if facts['format_version'] > FORMAT_VERSION:
        sys.exit(f'{model}: is newer than this client. Use the one that was exported beside it.')
    status = 0
    for path in paths:
        try:
            for line in lines_for(path, session, facts):
                print(line)
        except (av.FFmpegError, OSError, ValueError) as error:
            print(f'{path}: cannot be read: {error}', file=sys.stderr)
            status = 1
    return status


if __name__ == '__main__':
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
