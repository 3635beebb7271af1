"""The time and the memory with which `timeline` names a recording, and one ten times as long.

    python benchmarks/long_events.py classifier.pth VIDEO [--minutes 2]

The recordings repeat the first ten seconds of VIDEO. Each is named in a fresh process with an empty
cache, and the time leaves out loading the classifier. Linux only.
"""

import argparse
import os
import resource
import tempfile
from itertools import cycle, islice
from pathlib import Path

from decoding import cpu_seconds
from joined import FPS, encode, frames_of
from long_files import decoders_peak, repeat
from measure import hardware, in_fresh_process

from mmvi2clr.apis import load_classifier, timeline


def naming(classifier_file: str, recording: Path) -> tuple[float, float, float]:
    """CPU seconds, and the peak megabytes of this process and of its decoders."""
    os.environ['MMVI2CLR_CACHE'] = str(recording.with_suffix('.cache'))
    classifier = load_classifier(classifier_file)
    assert classifier.pretrained
    started = cpu_seconds()
    timeline(classifier, recording, output=recording.with_suffix(''), num_workers=0)
    own_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return cpu_seconds() - started, own_peak, decoders_peak()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('classifier')
    parser.add_argument('video')
    parser.add_argument('--minutes', type=int, default=2, help='of the shorter recording')
    args = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        short = Path(folder, 'short.mp4')
        encode(short, islice(cycle(frames_of(args.video)), 10 * FPS), (340, 256))
        times = []
        for minutes in (args.minutes, 10 * args.minutes):
            recording = repeat(short, Path(folder, f'{minutes}.mp4'), 6 * minutes)
            seconds, own, decoders = in_fresh_process(naming, args.classifier, recording)
            times.append(seconds)
            print(
                f'{minutes} minutes: {seconds:.1f} CPU s ({seconds / times[0]:.1f}x), '
                f'{own:.0f} MB, and {decoders:.0f} MB in the decoders',
                flush=True,
            )


if __name__ == '__main__':
    main()
