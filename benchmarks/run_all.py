"""Runs the scripts behind the manual's figures, one after another. All take hours on two cores.

    python benchmarks/run_all.py DATA [SCRIPT...]

DATA is the folder of test videos that MMVI2CLR_TEST_DATA names. Each script's output is also kept
in work_dirs/benchmarks. The peers of finch.py come with `pip install '.[benchmarks]'`.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

OUTPUT = Path('work_dirs/benchmarks')
GROUPS = ['--groups', '^v_.+_g[0-9]+']
TEACHER = 'hf-hub:facebook/dinov2-small'


def commands(data: Path) -> list[tuple[str, list]]:
    """Each script with its arguments. 'results' comes first, since others take its runs."""
    lists = {
        'ucf10': (data / 'ucf10/train.txt', data / 'ucf10/val.txt'),
        'sports9': (data / 'sports9/train.txt', data / 'sports9/val.txt'),
        'fights': (data / 'fights/train.csv', data / 'fights/val.csv'),
    }
    runs = {name: OUTPUT / name / 'vi2clr_tiny_guided/seed_0' for name in lists}
    found: list[tuple[str, list]] = []
    for name, (train, val) in lists.items():
        configs = ['vi2clr_tiny_guided', 'tiny_guided_instances', TEACHER]
        videos = ['--videos', train, '--val-videos', val]
        labels = [runs[name], '--train', train, '--val', val, *(GROUPS if name != 'fights' else [])]
        others = [pair[1] for other, pair in lists.items() if other != name]
        found += [
            ('results', [*configs, *videos, '-o', OUTPUT / name]),
            ('few_labels', labels),
            ('new_footage', [*labels, '--others', *others]),
            ('finetune', [runs[name], *videos, '--labels', 40, 0, '--seeds', 0]),
        ]
    validation = [val for _, val in lists.values()]
    return [
        *found,
        *(('continued', list(lists[name])) for name in ('ucf10', 'sports9')),
        *(('teachers', list(lists[name])) for name in ('ucf10', 'fights')),
        ('events', [TEACHER, data / 'ceiling/labels.csv', '--others', *validation]),
        ('recordings', [runs['ucf10'], OUTPUT / 'joined', *validation[:2]]),
        ('sequences', [data / 'sequences']),
        ('pooling', [lists['ucf10'][1], *GROUPS]),
        ('copies', [data / 'ucf10/videos', *GROUPS]),
        ('features', [lists['ucf10'][0]]),
        ('decoding', [data / 'full_size']),
        ('rehearsal', [data / 'ucf10/videos']),
        ('pages', [data / 'full_size/kinetics_340x256.mp4']),
        *((name, []) for name in ('commands', 'step', 'finch', 'lists', 'soak')),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('data', type=Path)
    parser.add_argument('scripts', nargs='*', metavar='SCRIPT', help='by default all')
    args = parser.parse_args()
    every = commands(args.data)
    if unknown := set(args.scripts) - {name for name, _ in every}:
        parser.error(f'there is no {min(unknown)}')
    OUTPUT.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, arguments in every:
        if args.scripts and name not in args.scripts:
            continue
        script = Path(__file__).with_name(f'{name}.py')
        program = ['-m', 'mmvi2clr', 'benchmark'] if name == 'results' else [script]
        words = [sys.executable, *map(str, [*program, *arguments])]
        print(shlex.join(words), flush=True)
        done = subprocess.run(words, stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        with (OUTPUT / f'{name}.txt').open('a') as file:
            file.write(f'{shlex.join(words)}\n{done.stdout}\n')
        if done.returncode:
            failed.append(name)
    if failed:
        sys.exit(f'These failed: {", ".join(failed)}')


if __name__ == '__main__':
    main()
