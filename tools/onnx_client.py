"""Label videos with ONNX Runtime, NumPy and PyAV alone: onnx_client.py FILE.onnx VIDEO..."""

import json
import sys

import av
import numpy as np
import onnxruntime


def frames_of(path):
    with av.open(path) as file:
        yield from file.decode(video=0)


def spans_of(duration, window, hop):
    """The whole video, or its windows. The last of those is moved back to end with the video."""
    if not window or duration <= window:
        return [(0, duration)]
    starts = [n * hop for n in range(int((duration - window) / hop + 1e-9) + 1)]
    if hop <= window and duration - window - starts[-1] > hop / 10:
        starts.append(duration - window)
    return [(round(start, 6), round(start + window, 6)) for start in starts]


def frame_numbers(times, start, end, view):
    """Clips × frames. Each clip starts in the middle of its equal share of the possible starts."""
    first, stop = times.searchsorted([start - 2e-6, end - 2e-6])
    shown = np.arange(first, stop) if first < stop else np.array([first - 1])
    if fps := view['fps']:
        start = max(start, times[shown[0]])
        ticks = start + np.arange(max(1, np.ceil((end - start) * fps - 1e-3))) / fps
        shown = (times.searchsorted(ticks + 1e-3) - 1).clip(max=shown[-1])
    offsets = np.arange(view['clip_len']) * view['frame_interval']
    spare = max(0, len(shown) - offsets[-1])
    starts = spare * (2 * np.arange(view['num_clips']) + 1) // (2 * view['num_clips'])
    return shown[(starts[:, None] + offsets) % len(shown)]


def bilinear(image, side):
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


def resize(image, side):
    reduction = max(image.shape[:2]) / side
    if reduction <= 1.5:
        return bilinear(image, side)
    if reduction <= 2 or image.shape[:2] == (2 * side, 2 * side):
        return (bilinear(image, 2 * side).reshape(side, 2, side, 2, 3).sum((1, 3)) + 2) // 4
    for _ in range(2):  # the mean of the area that each new pixel covers, down and then across
        edges = np.arange(side + 1)[:, None] * len(image) / side
        shares = np.diff((edges - np.arange(len(image))).clip(0, 1), axis=0) * side / len(image)
        image = np.tensordot(shares, image, 1).swapaxes(0, 1)
    return np.rint(image)


def square(frame, pixel_aspect, view):
    """The upright frame's centre, or with `squeeze` all of it, at the view's size."""
    is_square = abs(pixel_aspect - 1) < 0.01  # scalers leave ratios such as 4096:4083 behind
    size = np.array([frame.height, frame.width if is_square else round(frame.width * pixel_aspect)])
    kept = np.ones(2) if view['squeeze'] else size.min() / size
    needed = np.rint(view['size'] / kept).astype(int)
    height, width = np.minimum(size, needed) if size.prod() > 4 * needed.prod() else size
    turns = round(frame.rotation / 90)
    image = np.rot90(frame.reformat(int(width), int(height), 'rgb24').to_ndarray(), turns)
    kept = kept[::-1] if turns % 2 else kept
    top, left = np.rint((1 - kept) / 2 * image.shape[:2]).astype(int)
    rows, columns = np.rint(kept * image.shape[:2]).astype(int)
    return resize(image[top : top + rows, left : left + columns], view['size']).astype(np.uint8)


def read_views(path, views, window=None, hop=None):
    """Yields each span with the graph's inputs. A first pass finds when each frame is shown."""
    with av.open(path) as file:
        pixel_aspect = file.streams.video[0].sample_aspect_ratio or 1
        step = 1 / float(file.streams.video[0].guessed_rate or 25)
    times = np.array([frame.time or n * step for n, frame in enumerate(frames_of(path))])
    times -= times[0]
    plans = {
        span: {name: frame_numbers(times, *span, view) for name, view in views.items()}
        for span in spans_of(times[-1] + step, window, hop or window)
    }
    wanted = {n for plan in plans.values() for numbers in plan.values() for n in numbers.flat}
    coming = (item for item in enumerate(frames_of(path)) if item[0] in wanted)
    held = {}
    for (start, end), plan in plans.items():
        held = {n: frame for n, frame in held.items() if n >= times.searchsorted(start) - 1}
        inputs = {}
        for name, numbers in plan.items():
            while numbers.max() not in held:
                held.update([next(coming)])
            cut = {n: square(held[n], pixel_aspect, views[name]) for n in set(numbers.flat)}
            inputs[name] = np.array([[[cut[n] for n in clip] for clip in numbers]])
        yield start, end, inputs


def events_of(spans, scores, model):
    """Yields (start, end, class, confidence), by the hidden Markov model in a file's metadata."""
    rows = np.arange(len(scores))
    logs = np.log(np.array(scores, float) + 1e-4)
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
        yield borders[same[0]], borders[same[-1] + 1], number, chances[same, number].mean()


def answers_for(video, session, facts):
    """Yields (start, end, label, confidence) for the video, its windows or its events."""
    spans = []
    scores = []
    for start, end, inputs in read_views(video, facts['views'], facts['window'], facts['hop']):
        spans.append((start, end))
        scores.append(session.run(['scores'], inputs)[0][0])
    if 'sequence' in facts:
        for start, end, number, confidence in events_of(spans, scores, facts['sequence']):
            if facts['classes'][number] != 'nothing':
                yield start, end, facts['classes'][number], confidence
        return
    for (start, end), row in zip(spans, scores, strict=True):
        best = np.argmax(row / facts['cuts'])
        yield start, end, facts['classes'][best], row[best]


if __name__ == '__main__':
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    session = onnxruntime.InferenceSession(sys.argv[1])
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    if 'cuts' not in facts:
        sys.exit(f'{sys.argv[1]}: has no cuts. Export a classifier with `mmvi2clr export --onnx`.')
    failed = False
    for video in sys.argv[2:]:
        try:
            for start, end, label, confidence in answers_for(video, session, facts):
                name = f'{video}#t={start:.10g},{end:.10g}' if facts['window'] else video
                print(name, label, f'{confidence:.4f}', sep='\t')
        except (av.FFmpegError, OSError, IndexError) as error:
            print(f'{video}: cannot be read as a video: {error}', file=sys.stderr)
            failed = True
    sys.exit(failed)
