"""Events by `timeline`, against merging `predict`'s windows, where one clip in ten is a fight.

    python benchmarks/rare_events.py MODEL FOLDER fights/train.csv fights/val.csv

Each recording is 50 clips of one list. No fight is used twice, but calm clips are.
"""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np
from joined import FPS, join

from mmvi2clr.apis import Videos, fit, load_pretrained, predict, timeline
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.sequence import Event
from mmvi2clr.video.segments import Segment

EVENT = 'fight'
WINDOW = 2


def merged(pieces: list[Event]) -> list[Event]:
    """The events among pieces that are in order of time."""
    events = []
    for (_, label), group in groupby(pieces, lambda each: (each.video, each.label)):
        same = list(group)
        if label == EVENT:
            events.append(same[0]._replace(end=same[-1].end))
    return events


def recordings(listed: str, folder: Path, count: int) -> tuple[list[Event], dict[str, float]]:
    """Their events and their durations."""
    random = np.random.default_rng(0)
    clips = Videos(listed).read()
    pairs = list(zip(clips.addresses(), clips.label_names(), strict=True))
    random.shuffle(pairs)
    fights = [pair for pair in pairs if pair[1] == EVENT]
    calm = [pair for pair in pairs if pair[1] != EVENT]
    truth = []
    durations = {}
    for number in range(count):
        chosen = [fights.pop() for _ in range(5)]
        chosen += [calm[(45 * number + at) % len(calm)] for at in range(45)]
        random.shuffle(chosen)
        path = folder.absolute() / f'{Path(listed).stem}_{number}.mp4'
        frames = enumerate(join(path, chosen))
        pieces = [Event(str(path), at / FPS, (at + 1) / FPS, label) for at, label in frames]
        truth += merged(pieces)
        durations[str(path)] = pieces[-1].end
    return truth, durations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('folder', type=Path)
    parser.add_argument('train')
    parser.add_argument('val')
    parser.add_argument('--recordings', type=int, default=4, help='from each list')
    args = parser.parse_args()

    model = load_pretrained(args.model)
    truth, durations = recordings(args.val, args.folder, args.recordings)

    def show(name: str, events: list[Event]) -> None:
        counts = EventQuality.of(truth, events, durations).classes[EVENT]
        print(f'{name}: F1 {100 * counts.f1:.1f}, {counts}', flush=True)

    of_clips = fit(model, args.train).classifier
    rows = predict(of_clips, Videos(list(durations), window=WINDOW))
    windows = zip(rows.segments, rows.rows, strict=True)
    show("predict's windows", merged([Event(*segment, row.label) for segment, row in windows]))
    show('timeline, fitted on clips', timeline(of_clips, list(durations)).events)
    marked, _ = recordings(args.train, args.folder, args.recordings)
    labels = Videos({Segment(*each[:3]).address: EVENT for each in marked}, window=WINDOW)
    of_stretches = fit(model, labels).classifier
    show('timeline, fitted on stretches', timeline(of_stretches, list(durations)).events)


if __name__ == '__main__':
    main()
