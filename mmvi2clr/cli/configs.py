"""List the shipped configs, show where one is, or copy them all."""

import argparse
import shutil
from pathlib import Path

from mmvi2clr.config.files import SHIPPED, find_config, shipped_configs
from mmvi2clr.utils.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument('name', nargs='?', metavar='NAME', help="print this config's path")
    choice.add_argument('--copy', metavar='DIR', help='copy them to a new folder, to inherit from')


def run(args: argparse.Namespace) -> None:
    if args.name:
        print(find_config(args.name).resolve())
    elif args.copy:
        if Path(args.copy).exists():
            raise InputError(f'{args.copy}: exists already. Name a new folder.')
        shutil.copytree(SHIPPED, args.copy, ignore=shutil.ignore_patterns('__*'))
        print(f'Copied {len(shipped_configs())} configs to {args.copy}.')
    else:
        configs = shipped_configs()
        width = max(map(len, configs))
        for name, path in sorted(configs.items(), key=lambda item: (len(item[1].parts), item[1])):
            first_line = path.read_text(encoding='utf-8').partition('\n')[0]
            print(f'{name:{width}}  {first_line[2:] if first_line.startswith("# ") else ""}')
