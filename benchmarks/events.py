"""How well `timeline` names the events of real recordings, each with the labels of the others.

    python benchmarks/events.py MODEL ceiling/labels.csv --others fights/val.csv ucf10/val.txt

MODEL and the others may also be .npz files. Every setting is chosen again in each fold. The peer
is the same probe of windows, with the fixed smoother that a classifier of clips gets.
"""

import argparse
import logging
from dataclasses import replace

import numpy as np

from mmvi2clr.apis import Videos, fit, predict
from mmvi2clr.apis.inputs import open_features, open_videos
from mmvi2clr.collection.events import labelled_stretches, name_stored, whole_recordings, within
from mmvi2clr.collection.fit_events import HOPS_PER_WINDOW
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.video.segments import Segment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('labels')
    parser.add_argument('--window', type=float, default=2)
    parser.add_argument('--others', nargs='*', default=[], help='lists of unlike videos')
    args = parser.parse_args()
    logging.getLogger('mmvi2clr').setLevel(logging.WARNING)

    truth = labelled_stretches(Videos(args.labels).read())
    videos = sorted({each.video for each in truth})
    recordings = whole_recordings(videos).replace(
        window=args.window, hop=args.window / HOPS_PER_WINDOW
    )
    source = open_features(args.model).with_one_still()
    windows = source.windows_of(recordings)[0]
    events = {
        'Learned context': [],
        'Fixed smoother': [],
        'Fixed smoother, no prior correction': [],
    }
    durations = {}
    flagged = []
    for video in videos:
        others = [(Segment(*each[:3]).address, each.label) for each in truth if each.video != video]
        learned = fit(windows, Videos(others, window=args.window)).classifier
        fixed = replace(learned, sequence=None)
        uncorrected = replace(
            fixed, probe=replace(fixed.probe, thresholds=np.ones(len(fixed.classes)))
        )
        own = windows.subset(np.flatnonzero(windows.paths == video))
        for found, classifier in zip(events.values(), (learned, fixed, uncorrected), strict=True):
            named = name_stored(classifier, own)
            found += named.stretches
        durations |= named.durations
        flagged.append(len(predict(learned, own).unlike))
    for title, found in events.items():
        quality = EventQuality.of(within(truth, durations, rest_is_nothing=False), found, durations)
        print(f'{title}: {quality}')
    print(f'Held-out windows flagged as unlike: {sum(flagged) / len(windows.paths):.1%}, {flagged}')
    for name in args.others:
        rows = open_videos(name)
        predictions = predict(
            learned, source.embed(rows.read()) if isinstance(rows, Videos) else rows
        )
        print(f'Flagged in {name}: {len(predictions.unlike) / len(predictions.rows):.1%}')


if __name__ == '__main__':
    main()
