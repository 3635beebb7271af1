"""A few seeded steps of each recipe, and the rows that its last checkpoint embeds.

`python -m tests.golden` records them in golden.json. Do that only for a change that is meant to
alter training, and say so in its commit.
"""

import json
import os
import tempfile
import uuid
from pathlib import Path

import numpy as np

from mmvi2clr.cli import main
from tests.runs import MICRO, on_ranks, small_guided

FILE = Path(__file__).with_name('golden.json')
RECIPES = ('vi2clr_tiny', 'tiny_paper', 'vi2clr_tiny_guided', 'tiny_guided_three_clips')
RANKS = (1, 2)
STREAMS = ('video', 'image', 'joint')
_ROWS, _COLUMNS = 3, 6


def _train(recipe, ranks, release, work_dir):
    options = small_guided(release / 'teacher') if 'guided' in recipe else dict(MICRO)
    options |= {
        'train_dataloader.batch_size': 12 // ranks,
        'train_cfg.max_epochs': 2,
        'default_hooks.logger.interval': 1,
        'log_processor.window_size': 1,
        'experiment_name': f'run_{uuid.uuid4().hex[:8]}',
    }
    if recipe == 'tiny_paper':
        del options['default_hooks.clustering.warmup']
    else:
        options['default_hooks.clustering.warmup'] = 0.5
    words = ['train', recipe, '--videos', str(release / 'videos'), '--work-dir', str(work_dir)]
    assert (
        main([*words, '--cfg-options', *(f'{key}={value}' for key, value in options.items())]) == 0
    )


def measure(recipe, ranks, release, folder):
    """Each step's loss, and a corner of each stream's rows."""
    run, rows = folder / 'run', folder / 'rows.npz'
    if ranks == 1:
        _train(recipe, ranks, release, run)
    else:
        on_ranks(ranks, folder, _train, recipe, ranks, release, run)
    assert main(['embed', str(run), str(release / 'videos'), '-o', str(rows)]) == 0
    (scalars,) = run.glob('*/vis_data/scalars.json')
    records = map(json.loads, scalars.read_text().splitlines())
    numbers = {'loss': [round(record['loss'], 6) for record in records if 'loss' in record]}
    with np.load(rows) as embedded:
        for stream in STREAMS:
            numbers[stream] = embedded[stream][:_ROWS, :_COLUMNS].astype(float).round(6).tolist()
    return numbers


def record():
    release = Path(os.environ['MMVI2CLR_TEST_DATA']).resolve().parent / 'release-2'
    lines = []
    for recipe in RECIPES:
        for ranks in RANKS:
            with tempfile.TemporaryDirectory() as folder:
                numbers = measure(recipe, ranks, release, Path(folder))
            lines.append(f' "{recipe} on {ranks}": {json.dumps(numbers)}')
    FILE.write_text('{\n' + ',\n'.join(lines) + '\n}\n')


if __name__ == '__main__':
    record()
