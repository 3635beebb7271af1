"""How well `timeline` names the events of real recordings, each with the labels of the others.

    python benchmarks/events.py MODEL ceiling/labels.csv

MODEL may also be the .npz of the recordings' windows. Every setting is chosen again in each fold.
"""

import argparse
import logging

from mmvi2clr.apis import Embeddings, Videos, fit, load_pretrained
from mmvi2clr.collection.events import labelled_stretches, name_stored, within
from mmvi2clr.collection.fit_events import HOPS_PER_WINDOW, embed_recordings
from mmvi2clr.features.embeddings import is_stored
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.video.segments import Segment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('labels')
    parser.add_argument('--window', type=float, default=2)
    args = parser.parse_args()
    logging.getLogger('mmvi2clr').setLevel(logging.WARNING)

    labels = Videos(args.labels).read()
    if is_stored(args.model):
        windows = Embeddings.load(args.model)
    else:
        hop = args.window / HOPS_PER_WINDOW
        windows = embed_recordings(load_pretrained(args.model), labels, args.window, hop, None)
    truth = labelled_stretches(labels)
    events = []
    durations = {}
    for video in sorted({each.video for each in truth}):
        others = [(Segment(*each[:3]).address, each.label) for each in truth if each.video != video]
        named = name_stored(fit(windows, Videos(others, window=args.window)).classifier, windows)
        events += [each for each in named.stretches if each.video == video]
        durations[video] = named.durations[video]
    print(EventQuality.of(within(truth, durations, rest_is_nothing=False), events, durations))


if __name__ == '__main__':
    main()
