"""Arguments that several commands share."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmvi2clr.lists.videos import Videos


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
        '--video-root',
        metavar='DIR',
        help="where a list's paths start (default: its own folder), or where moved videos are now",
    )


def add_list_options(parser: argparse.ArgumentParser, window: str = 'whole files') -> None:
    parser.add_argument(
        '--window', type=seconds, metavar='S', help=f'cut videos into S seconds (default: {window})'
    )
    parser.add_argument(
        '--hop', type=seconds, metavar='S', help='between their starts (default: the window)'
    )
    add_column_options(parser)


def add_column_options(parser: argparse.ArgumentParser) -> None:
    for role in ('path', 'label', 'start', 'end', 'duration', 'source'):
        parser.add_argument(
            f'--{role}-column',
            metavar='COLUMN',
            help=f"a table's column of {role}s, by its title or its number from 1",
        )
    parser.add_argument(
        '--time-unit',
        choices=['s', 'ms', 'min', 'h', 'days', 'frames', 'none'],
        help="of a table's times (default: by their titles, or else s)",
    )
    parser.add_argument(
        '--frame-rate',
        type=float,
        metavar='FPS',
        help="at which a list counts frames (default: each video's own)",
    )
    parser.add_argument(
        '--select',
        metavar='NAMES',
        help="the subsets, tiers or annotators to read of a tool's file",
    )


def videos_from(
    args: argparse.Namespace, paths: str | Path | Sequence[str | Path], root: str | None = None
) -> 'Videos':
    """The videos at `paths`, to be read as the command's flags say."""
    from mmvi2clr.lists.videos import READING_OPTIONS, Videos

    options = {name: getattr(args, name, None) for name in READING_OPTIONS}
    return Videos(paths, root or getattr(args, 'video_root', None), **options)


def labels_from(args: argparse.Namespace) -> 'Videos | None':
    return videos_from(args, args.labels) if args.labels else None


def add_labels(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument('--labels', action='append', metavar='LIST', help=f'{purpose}; may repeat')


def add_val_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--val-video-root', metavar='DIR', help='if it is not --video-root')
    parser.add_argument('--val-select', metavar='NAMES', help='if it is not --select')


def for_validation(args: argparse.Namespace) -> argparse.Namespace:
    """The flags as they hold for the validation videos."""
    root, select = args.val_video_root or args.video_root, args.val_select or args.select
    return argparse.Namespace(**vars(args) | {'video_root': root, 'select': select})


def add_model(parser: argparse.ArgumentParser, also: str = '', **options: Any) -> None:
    text = f'a pretraining checkpoint, a work directory or hf-hub:NAME{also}'
    parser.add_argument('checkpoint', metavar='MODEL', help=text, **options)


def add_groups(parser: argparse.ArgumentParser, default: str = "a list's source column") -> None:
    parser.add_argument(
        '--groups',
        metavar='REGEX',
        help='the part of a file name, or its part in brackets, that names its recording '
        f'(default: {default})',
    )


def add_embedding_options(parser: argparse.ArgumentParser, window: str = 'whole files') -> None:
    add_video_root(parser)
    add_list_options(parser, window)
    parser.add_argument('--clips', type=positive, default=4, help='averaged per video (default: 4)')
    parser.add_argument(
        '--workers', type=not_negative, help='decoding processes (default: by the CPUs)'
    )
    parser.add_argument('--config', help='a config that imports your own components')


def encoder_options(args: argparse.Namespace) -> dict[str, Any]:
    """How `add_embedding_options` says to run the encoder, as keywords for `apis.embed`."""
    return {'num_clips': args.clips, 'num_workers': args.workers, 'config': args.config}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text} is not 1 or more')
    return int(text)


def not_negative(text: str) -> int:
    if not 0 <= int(text) < 2**32:  # NumPy takes no larger seed
        raise argparse.ArgumentTypeError(f'{text} is not from 0 to {2**32 - 1}')
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) < float('inf'):
        raise argparse.ArgumentTypeError(f'{text} is not a number of seconds above 0')
    return float(text)


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f'{text} is not above 0 and at most 1')
    return float(text)


def logging_to_stderr() -> AbstractContextManager:
    """MMEngine logs to standard output, where a command's result goes."""
    return redirect_stdout(sys.stderr)
