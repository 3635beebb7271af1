"""Arguments that several commands share."""

import argparse
import os
from typing import Any


class _ConfigOptions(argparse.Action):
    """MMEngine's `DictAction`, imported only when the option is given."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        from mmengine import DictAction

        if bad := [value for value in values if '=' not in value]:
            parser.error(f'{option} takes KEY=VALUE, not {bad[0]!r}')
        DictAction(self.option_strings, self.dest)(parser, namespace, values)


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action=_ConfigOptions,
        default={},
        metavar='KEY=VALUE',
        help='override config values, such as train_cfg.max_epochs=10',
    )


def add_launcher(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--launcher',
        choices=['none', 'pytorch', 'slurm', 'mpi'],
        # Under torchrun, each rank would otherwise do all the work, and write the same files.
        default='pytorch' if {'RANK', 'WORLD_SIZE', 'MASTER_ADDR'} <= os.environ.keys() else 'none',
        help='how the ranks were started (default: pytorch under torchrun, else none)',
    )
    parser.add_argument('--local-rank', '--local_rank', type=int, help=argparse.SUPPRESS)


def add_video_root(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--video-root', metavar='DIR', help="where a list's paths start (default: its own folder)"
    )


def add_groups(parser: argparse.ArgumentParser, default: str = "a list's source column") -> None:
    parser.add_argument(
        '--groups',
        metavar='REGEX',
        help=f'the part of a file name that names its source recording (default: {default})',
    )


def add_embedding_options(parser: argparse.ArgumentParser) -> None:
    add_video_root(parser)
    parser.add_argument('--clips', type=positive, default=4, help='averaged per video (default: 4)')
    parser.add_argument('--workers', type=int, help='decoding processes (default: by the CPUs)')
    parser.add_argument('--config', help='a config that imports your own components')


def embedding_options(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_embedding_options` parsed, as keywords for `mmvi2clr.apis.embed`."""
    return {
        'video_root': args.video_root,
        'num_clips': args.clips,
        'num_workers': args.workers,
        'config': args.config,
    }


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text} is not 1 or more')
    return int(text)
