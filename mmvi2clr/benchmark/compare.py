"""Running what is not yet done of configs × seeds."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import torch

from mmvi2clr.benchmark.runs import Run
from mmvi2clr.benchmark.scores import Collection
from mmvi2clr.benchmark.summary import Results, plot, table
from mmvi2clr.errors import InputError, TrainingError
from mmvi2clr.files import atomic_write

RANDOM = 'random_weights'

logger = logging.getLogger('mmvi2clr')


def compare(
    configs: Sequence[str],
    seeds: Sequence[int],
    collection: Collection,
    folder: Path,
    options: dict[str, Any],
    jobs: int,
) -> str:
    """Returns the table. It and the plot are rewritten in `folder` whenever a run ends."""
    arms = {Path(config).stem: config for config in configs}
    if len(arms) < len(configs) or RANDOM in arms:
        raise InputError(f'Each config needs a file name of its own, other than {RANDOM}.')
    arms[RANDOM] = configs[0]
    runs = [
        Run(name, config, options, seed, collection, folder / name / f'seed_{seed}', name != RANDOM)
        for seed in dict.fromkeys(seeds)
        for name, config in arms.items()
    ]
    described = collection.check()
    for run in runs:
        run.claim_folder()
    waiting = [run for run in runs if run.result() is None]
    logger.info(f'{described}; {len(waiting)} of {len(runs)} runs to do. Logs are in {folder}.')

    failures = []
    pool = ThreadPoolExecutor(jobs)
    try:
        threads = max(1, torch.get_num_threads() // jobs)
        started = {pool.submit(run.execute, threads): run for run in waiting}
        for done, future in enumerate(as_completed(started), 1):
            run, error = started[future], future.exception()
            outcome = f'failed: {error}' if error else 'done'
            logger.info(f'[{done}/{len(waiting)}] {run.name}, seed {run.seed}: {outcome}')
            if error:  # one diverged arm must not cost the others
                failures.append(f'{run.folder}: {error}')
            _summarise(runs, folder)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise TrainingError(f'{len(failures)} of {len(runs)} runs failed. {failures[0]}')
    return _summarise(runs, folder)


def _summarise(runs: list[Run], folder: Path) -> str:
    results: Results = {}
    for run in runs:
        if result := run.result():
            results.setdefault(run.name, []).append(result)
    if not results:
        return ''
    text = table(results)
    with atomic_write(folder / 'table.md') as file:
        file.write(text.encode())
    plot(results, folder / 'plot.png')
    return text
