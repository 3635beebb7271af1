"""The memory of a real loader worker and its decoder process, as it reads thousands of clips.

    python benchmarks/workers.py VIDEOS [--clips 3000]

Linux only. Clips have the K400 config's shape, and the list is read round and round.
"""

import argparse
import multiprocessing
from pathlib import Path

from measure import private_mb
from torch.utils.data import DataLoader

from mmvi2clr.datasets.dataset import VideoClips

BATCH, REPORTS = 10, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder or a list')
    parser.add_argument('--clips', type=int, default=3000)
    args = parser.parse_args()
    dataset = VideoClips(args.videos, {'clip_len': 32, 'frame_interval': 1, 'size': 128})
    keys = [(number % len(dataset), number) for number in range(args.clips)]
    print(f'{"clips":>7}{"worker MB":>11}{"decoder MB":>12}')
    for done, _ in enumerate(DataLoader(dataset, BATCH, sampler=keys, num_workers=1), 1):
        if done % max(1, args.clips // BATCH // REPORTS) == 0:
            (worker,) = (child.pid for child in multiprocessing.active_children())
            decoders = Path(f'/proc/{worker}/task/{worker}/children').read_text().split()
            print(
                f'{done * BATCH:7}{private_mb(worker):11.0f}{sum(map(private_mb, decoders)):12.0f}'
            )


if __name__ == '__main__':
    main()
