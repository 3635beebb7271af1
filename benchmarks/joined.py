"""Shared by the benchmarks: recordings made by joining labelled videos, so the truth is known."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from mmvi2clr.datasets import Videos

FPS, SIZE = 25, (160, 120)


def frames_of(path: str | Path) -> Iterator[av.VideoFrame]:
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def encode(path: Path, frames: Iterator[av.VideoFrame], size=SIZE, crf: int = 23) -> None:
    """With x264's own keyframe interval and B-frames, as an ordinary recording has."""
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('libx264', FPS, {'crf': str(crf), 'preset': 'veryfast'})
        stream.width, stream.height, stream.codec_context.thread_count = *size, 1
        for frame in frames:
            planes = frame.reformat(*size, 'yuv420p', threads=1).to_ndarray()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p')))
        container.mux(stream.encode())


def join(path: Path, videos: list[tuple[str, str]]) -> list[str]:
    """Of (path, label) pairs. Returns each frame's label, which is kept beside the recording."""
    truth = path.with_name(f'.{path.stem}.json')
    if not truth.exists():
        labels = []

        def frames() -> Iterator[av.VideoFrame]:
            for video, label in videos:
                for frame in frames_of(video):
                    labels.append(label)
                    yield frame

        path.parent.mkdir(parents=True, exist_ok=True)
        encode(path, frames())
        truth.write_text(json.dumps(labels))
    return json.loads(truth.read_text())


def activity_recordings(lists: list[str], folder: Path, count: int) -> dict[str, list[str]]:
    """Each has 4 to 8 activities, of 1 to 16 videos of one class. No video is used twice."""
    random, unused = np.random.default_rng(0), defaultdict(list)
    for videos in (Videos(each).read() for each in lists):
        for row in random.permutation(len(videos)):
            unused[Path(videos.path(row)).parent.name].append(videos.path(row))
    recordings = {}
    for number in range(count):
        left = np.array([len(each) for each in unused.values()])
        labels = random.choice(list(unused), 4 + number % 5, replace=False, p=left / left.sum())
        videos = []
        for label in map(str, labels):
            size = min(len(unused[label]), round(2 ** random.uniform(0, 4)))
            videos += [(unused[label].pop(), label) for _ in range(size)]
        path = folder.absolute() / f'recording_{number:02}.mp4'
        recordings[str(path)] = join(path, videos)
    return recordings
