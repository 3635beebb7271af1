"""Fine-tuning against the probe of `fit`, from one pretraining run.

    python benchmarks/finetune.py RUN --videos TRAIN --val-videos VAL --labels 40 0

Prints top-1 on the validation videos, after the last epoch. A seed draws the labelled videos,
equally many of each class, and all arms get the same ones.
"""

import argparse
import logging
import tempfile
import uuid
from itertools import product
from pathlib import Path

import numpy as np
from mmengine import DictAction

from mmvi2clr import apis
from mmvi2clr.lists.videos import Videos
from mmvi2clr.lists.writing import entry_of, write_list

ARMS = ('probe', 'both', 'video', 'random')


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument('run')
    parser.add_argument('--videos', required=True)
    parser.add_argument('--val-videos', required=True)
    parser.add_argument('--groups', help='the part of a file name that names its source')
    parser.add_argument('--labels', type=int, nargs='+', default=[40, 0], help='0 is all of them')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument(
        '--arms',
        nargs='+',
        choices=ARMS,
        default=ARMS[:2],
        help='the probe; or a fine-tune of both streams, the video encoder, or random weights',
    )
    parser.add_argument('--cfg-options', nargs='+', action=DictAction, default={})
    return parser.parse_args()


def write_labels(videos: Videos, count: int, seed: int, path: Path) -> None:
    listed = videos.read()
    rows = np.random.default_rng(seed).permutation(len(listed))
    labels = listed.labels[rows]
    turns = [np.sum(labels[:place] == label) for place, label in enumerate(labels)]
    chosen = rows[np.argsort(turns, kind='stable')][: count or None]
    write_list(path, (entry_of(listed, row) for row in sorted(chosen)))


def top1(args: argparse.Namespace, arm: str, labels: Path, seed: int) -> float:
    if arm == 'probe':
        classifier = labels.with_name('probe.pth')
        share = apis.load_pretrained(args.run).video_share  # which the fine-tune keeps
        apis.fit(args.run, labels, output=classifier, video_share=share)
    else:
        options = {
            'both': {'load_from': args.run},
            'video': {'load_from': args.run, 'two_streams': None},
            'random': {'default_encoder': args.run},
        }[arm]
        # A classifier that gives one class is scored too.
        options |= {'default_hooks.one_class': None, 'log_level': 'ERROR'}
        options |= {'experiment_name': uuid.uuid4().hex, **args.cfg_options}
        folder = labels.with_name(arm)
        classifier = apis.train(
            'finetune_tiny', labels, work_dir=folder, seed=seed, cfg_options=options
        )
    scored = Videos(args.val_videos, groups=args.groups)
    return 100 * apis.test(classifier, videos=scored)['acc/top1']


def main() -> None:
    args = parse_arguments()
    logging.getLogger('mmvi2clr').setLevel(logging.ERROR)
    print(f'| Labels | Seed | {" | ".join(args.arms)} |\n|{"---|" * (2 + len(args.arms))}')
    for count, seed in product(args.labels, args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            labels = Path(folder, 'labels.csv')
            write_labels(Videos(args.videos, groups=args.groups), count, seed, labels)
            scores = [f'{top1(args, arm, labels, seed):.1f}' for arm in args.arms]
        print(f'| {count or "all"} | {seed} | {" | ".join(scores)} |', flush=True)


if __name__ == '__main__':
    main()
