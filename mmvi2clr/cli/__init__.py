"""The `mmvi2clr` command. Each subcommand is a module with `add_arguments` and `run`.

They import torch and OpenMMLab inside `run`, so that `--help` answers at once.
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from mmvi2clr import __version__
from mmvi2clr.utils.errors import InputError, TrainingError

COMMANDS = (
    'demo',
    'train',
    'test',
    'configs',
    'report',
    'evaluate',
    'benchmark',
    'export',
    'embed',
    'cluster',
    'search',
    'timeline',
    'suggest',
    'fit',
    'predict',
    'split',
    'scan',
    'prepare',
    'lists',
)


class _StoreOnce(argparse.Action):
    """Every flag's default action. argparse's own would drop the first of two values unseen."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        earlier = vars(namespace).setdefault('_given', {}).setdefault(self.dest, values)
        if earlier != values:
            parser.error(f'{option} is given twice, as {earlier} and {values}. Give it once.')
        setattr(namespace, self.dest, values)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='mmvi2clr', description='Learn video and image encoders from unlabelled videos.'
    )
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(dest='command', required=True, metavar='COMMAND')
    for name in COMMANDS:
        module = import_module(f'{__name__}.{name}')
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.register('action', None, _StoreOnce)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    log = logging.getLogger('mmvi2clr')
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        args.run(args)
    except (InputError, TrainingError, OSError) as error:
        print(f'mmvi2clr {args.command}: error: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
