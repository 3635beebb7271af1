"""What a model's features cost: in bfloat16 against float32, and cached against stored.

    python benchmarks/features.py VIDEOS [--model hf-hub:facebook/dinov2-small]

VIDEOS is a labelled list. Each timing is a whole command, with its decoder processes.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import hardware


def seconds_of(line: str, **environment: str) -> tuple[float, float]:
    """On the clock, and of CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.perf_counter()
    words = [sys.executable, '-m', 'mmvi2clr', *line.split()]
    subprocess.run(words, env=os.environ | environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', type=Path)
    parser.add_argument('--model', default='hf-hub:facebook/dinov2-small')
    args = parser.parse_args()
    print(hardware())
    videos = args.videos.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        embed = f'embed {args.model} {videos} -o rows.npz'
        exact = seconds_of(embed, MMVI2CLR_CACHE='exact', MMVI2CLR_FP32='1')
        os.environ['MMVI2CLR_CACHE'] = 'cache'
        fast = seconds_of(embed)
        for unit, slow, quick in zip(('s', 's of CPU'), exact, fast, strict=True):
            ratio = f'{slow / quick:.2f} times'
            print(f'embed: {slow:.1f} {unit} in float32, {quick:.1f} by default: {ratio}')

        print(f'embed, all cached: {seconds_of(embed)[0]:.1f} s')
        for command, from_model, from_rows in (
            ('cluster', f'{args.model} {videos} -o sorted', 'rows.npz -o sorted_rows'),
            (
                'fit',
                f'{args.model} --labels {videos} -o a.pth',
                f'rows.npz --labels {videos} -o b.pth',
            ),
        ):
            seconds_of(f'{command} {from_rows}')  # caches the page's previews for both
            cached, stored = (
                seconds_of(f'{command} {each}')[0] for each in (from_model, from_rows)
            )
            print(f'{command}: {cached:.1f} s with all rows cached, {stored:.1f} s on stored rows')


if __name__ == '__main__':
    main()
