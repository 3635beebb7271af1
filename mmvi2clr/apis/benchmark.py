"""Comparing pretraining configs on videos that they never saw."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.benchmark.compare import compare
from mmvi2clr.benchmark.summary import Results
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Benchmark:
    """What `benchmark` measured.

    Args:
        results: `results[data_set][config][seed]['scores'][stream][name]` is a percentage. A single
            data set is named '', and a public encoder has the one seed None.
        table: The tables in Markdown, as in `table.md`.
    """

    results: dict[str, Results]
    table: str


def benchmark(
    configs: Sequence[str | Path],
    videos: VideosLike,
    val_videos: VideosLike | None = None,
    *,
    output: str | Path = 'work_dirs/benchmark',
    more_data_sets: Sequence[tuple[VideosLike, VideosLike | None]] = (),
    seeds: Sequence[int] = (0, 1, 2),
    random_weights: bool = True,
    jobs: int = 1,
    cfg_options: Mapping[str, Any] | None = None,
) -> Benchmark:
    """Pretrains each config with each seed, and scores it on unseen videos.

    Called again, it continues where it stopped. Each run starts a new Python process, so a script
    must call it under `if __name__ == '__main__':`.

    Args:
        configs: Config files or shipped names. `hf-hub:NAME` is a public encoder, scored as it is.
            The first config is compared with each of the others.
        videos: Labelled videos to pretrain on. Only scoring sees the labels.
        val_videos: The labelled videos that query them. By default, a quarter of `videos` is held
            out of pretraining, by whole sources.
        output: The folder for the runs, `table.md` and `plot.png`.
        more_data_sets: Further pairs of `videos` and `val_videos`.
        seeds: A run for each.
        random_weights: Whether to score the first config's network untrained too.
        jobs: How many runs go at a time.
        cfg_options: Values for every config, by dotted key.
    """
    if isinstance(configs, str | Path):
        configs = [configs]
    if not (configs and seeds and jobs > 0):
        raise InputError('A benchmark needs at least one config, one seed and one job.')
    lists = [
        (Videos.of(training), None if validation is None else Videos.of(validation))
        for training, validation in [(videos, val_videos), *more_data_sets]
    ]
    results, table = compare(
        [os.fspath(config) for config in configs],
        lists,
        Path(output),
        seeds=seeds,
        options=dict(cfg_options or {}),
        random_weights=random_weights,
        jobs=jobs,
        guard=partial(Outputs, 'benchmark'),
    )
    return Benchmark(results, table)
