"""Running what is not yet done of data sets × configs × seeds."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import torch

from mmvi2clr.benchmark.data_set import DataSet, Guard, hold_out
from mmvi2clr.benchmark.jobs import Job
from mmvi2clr.benchmark.summary import Results, plot, tables
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.hub_names import PREFIX, is_on_hub

RANDOM = 'random_weights'
HELD_OUT = 'held_out'
TABLE = 'table.md'
PLOT = 'plot.png'

logger = logging.getLogger('mmvi2clr')


def compare(
    configs: Sequence[str],
    lists: Sequence[tuple[Videos, Videos | None]],
    folder: Path,
    *,
    seeds: Sequence[int],
    options: dict[str, Any],
    random_weights: bool,
    jobs: int,
    guard: Guard,
) -> tuple[dict[str, Results], str]:
    """Each data set's results, and the tables, which are also written whenever a run ends.

    `lists` has the training and the validation videos of each data set.
    """
    guard([folder / TABLE, folder / PLOT])
    data_sets: dict[str, DataSet] = {}
    runs: list[Job] = []
    for name, (videos, val_videos) in zip(_names(lists), lists, strict=True):
        if val_videos is None:
            home = folder / name / HELD_OUT
            data_sets[name] = hold_out(videos, home, guard)
        else:
            home = folder / name
            data_sets[name] = DataSet(videos, val_videos)
        data_sets[name].check()
        runs += _plan(configs, seeds, data_sets[name], home, options, random_weights)
    for run in runs:
        run.claim_folder()
    waiting = [run for run in runs if run.result() is None]
    logger.info(f'{len(waiting)} of {len(runs)} runs to do. Their logs are in {folder}.')

    failures = []
    threads = max(1, torch.get_num_threads() // jobs)
    pool = ThreadPoolExecutor(jobs)
    try:
        started = {pool.submit(run.execute, threads): run for run in waiting}
        for done, future in enumerate(as_completed(started), 1):
            run = started[future]
            outcome = 'done'
            if error := future.exception():  # One diverged run must not cost the others.
                failures.append(f'{run.folder}: {error}')
                outcome = f'failed: {error}'
            logger.info(f'[{done}/{len(waiting)}] {run.folder.relative_to(folder)}: {outcome}')
            _summarise(runs, data_sets, folder, guard)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise TrainingError(f'{len(failures)} of {len(runs)} runs failed. {failures[0]}')
    return _summarise(runs, data_sets, folder, guard)


def _names(lists: Sequence[tuple[Videos, Videos | None]]) -> list[str]:
    """By the folder of each list, or by each folder of videos. A single one needs no name."""
    if len(lists) == 1:
        return ['']
    paths = [Path(videos.named_paths()[0][0]).absolute() for videos, _ in lists]
    names = [path.name if path.is_dir() else path.parent.name for path in paths]
    if len(set(names)) < len(names):
        return [f'{number}_{path.stem}' for number, path in enumerate(paths, 1)]
    return names


def _plan(
    configs: Sequence[str],
    seeds: Sequence[int],
    data_set: DataSet,
    folder: Path,
    options: dict[str, Any],
    random_weights: bool,
) -> list[Job]:
    public = [config for config in dict.fromkeys(configs) if is_on_hub(config)]
    trained = [config for config in configs if config not in public]
    rows = {Path(config).stem: config for config in trained}
    if len(rows) < len(trained) or RANDOM in rows:
        raise InputError(f'Each config needs a file name of its own, other than {RANDOM}.')
    if trained and random_weights:
        rows[RANDOM] = trained[0]
    runs = []
    for seed in dict.fromkeys(seeds):
        for name, config in rows.items():
            home = folder / name / f'seed_{seed}'
            runs.append(Job(name, config, options, seed, data_set, home, trained=name != RANDOM))
    for name in public:
        home = folder / 'frozen' / name.removeprefix(PREFIX)
        runs.append(Job(name, name, {}, None, data_set, home, trained=False))
    return runs


def _summarise(
    runs: list[Job], data_sets: dict[str, DataSet], folder: Path, guard: Guard
) -> tuple[dict[str, Results], str]:
    results: dict[str, Results] = {}
    for name, data_set in data_sets.items():
        for run in runs:
            if run.data_set is data_set and (result := run.result()):
                results.setdefault(name, {}).setdefault(run.name, {})[run.seed] = result
    text = tables(results, data_sets, runs[0].name)
    if results:
        with guard([folder / TABLE, folder / PLOT]) as outputs:
            outputs.draft(folder / TABLE).write_text(text, 'utf-8')
            plot(results, outputs.draft(folder / PLOT))
    return results, text
