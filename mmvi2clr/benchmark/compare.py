"""Running what is not yet done of data sets × configs × seeds."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import torch

from mmvi2clr.benchmark.jobs import Job
from mmvi2clr.benchmark.scores import DataSet
from mmvi2clr.benchmark.summary import Results, difference_table, plot, table
from mmvi2clr.models.hub import PREFIX
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.files import atomic_write

RANDOM = 'random_weights'

logger = logging.getLogger('mmvi2clr')


def compare(
    configs: Sequence[str],
    seeds: Sequence[int],
    data_sets: Sequence[DataSet],
    folder: Path,
    options: dict[str, Any],
    jobs: int,
) -> str:
    """Returns the tables. They and the plot are rewritten in `folder` whenever a run ends.

    An entry of `configs` may also be `hf-hub:NAME`, a public encoder to score as it is.
    """
    sets = _named(data_sets)
    runs = [
        run
        for name, data_set in sets.items()
        for run in _plan(configs, seeds, data_set, folder / name, options)
    ]
    described = ', '.join(data_set.check() for data_set in data_sets)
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
            logger.info(f'[{done}/{len(waiting)}] {run.folder.relative_to(folder)}: {outcome}')
            if error:  # one diverged arm must not cost the others
                failures.append(f'{run.folder}: {error}')
            _summarise(runs, sets, folder)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise TrainingError(f'{len(failures)} of {len(runs)} runs failed. {failures[0]}')
    return _summarise(runs, sets, folder)


def _named(data_sets: Sequence[DataSet]) -> dict[str, DataSet]:
    """By the folder of each list, or by each folder of videos. A single one needs no name."""
    if len(data_sets) == 1:
        return {'': data_sets[0]}
    paths = [Path(data_set.videos) for data_set in data_sets]
    names = [path.name if path.is_dir() else path.parent.name for path in paths]
    if len(set(names)) < len(names):
        names = [f'{number}_{path.stem}' for number, path in enumerate(paths, 1)]
    return dict(zip(names, data_sets, strict=True))


def _plan(
    configs: Sequence[str],
    seeds: Sequence[int],
    data_set: DataSet,
    folder: Path,
    options: dict[str, Any],
) -> list[Job]:
    trained = [config for config in configs if not config.startswith(PREFIX)]
    arms = {Path(config).stem: config for config in trained}
    if len(arms) < len(trained) or RANDOM in arms:
        raise InputError(f'Each config needs a file name of its own, other than {RANDOM}.')
    arms |= {RANDOM: trained[0]} if trained else {}
    runs = [
        Job(name, config, options, seed, data_set, folder / name / f'seed_{seed}', name != RANDOM)
        for seed in dict.fromkeys(seeds)
        for name, config in arms.items()
    ]
    for name in dict.fromkeys(config for config in configs if config not in trained):
        home = folder / 'frozen' / name.removeprefix(PREFIX)
        runs.append(Job(name, name, {}, None, data_set, home, trained=False))
    return runs


def _summarise(runs: list[Job], sets: dict[str, DataSet], folder: Path) -> str:
    results: dict[str, Results] = {name: {} for name in sets}
    for name, data_set in sets.items():
        for run in runs:
            if run.data_set is data_set and (result := run.result()):
                results[name].setdefault(run.name, {})[run.seed] = result
    if not any(results.values()):
        return ''
    parts = [f'## {name}\n\n' * bool(name) + table(each) for name, each in results.items() if each]
    with_sources = {name or 'all': (results[name], sets[name].sources()) for name in sets}
    if differences := difference_table(runs[0].name, with_sources):
        parts.append(f'## Differences, with 95% intervals\n\n{differences}')
    text = '\n'.join(parts)
    with atomic_write(folder / 'table.md') as file:
        file.write(text.encode())
    plot(results, folder / 'plot.png')
    return text
