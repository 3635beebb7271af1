"""List the shipped configs and what each has run, show where one is, or copy them all."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument('name', nargs='?', metavar='NAME', help="print this config's path")
    choice.add_argument('--copy', metavar='DIR', help='copy them to a new folder, to inherit from')


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import configs
    from mmvi2clr.config.files import what_has_run

    found = configs(args.name, copy=args.copy)
    if args.name:
        print(*found.values())
    elif args.copy:
        print(f'Copied {len(found)} configs to {args.copy}.')
    else:
        width = max(map(len, found))
        runs = what_has_run()
        for name, path in found.items():
            first_line = path.read_text(encoding='utf-8').partition('\n')[0]
            summary = first_line.removeprefix('# ') if first_line.startswith('# ') else ''
            print(f'{name:{width}}  {runs[name]:20}  {summary}'.rstrip())
