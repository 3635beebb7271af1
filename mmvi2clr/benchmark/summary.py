"""The benchmark's tables and plot."""

from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.benchmark.differences import Difference, averaged, paired
from mmvi2clr.evaluation.scores import STREAMS

Seeds = dict[int | None, dict[str, Any]]
"""Each seed's result.json. A public encoder has the one seed None."""

Results = dict[str, Seeds]  # by config
Column = tuple[str, str]  # a stream, and a score
_NONE = '–'


def tables(results: dict[str, Results], data_sets: dict[str, DataSet], first: str) -> str:
    """Markdown: the scores on each data set, and the lead of the config `first`."""
    parts = []
    for name, configs in results.items():
        title = f'{data_sets[name].scored.num_queries:,} unseen videos'
        parts.append(f'## {name}: {title}\n' if name else f'## {title}\n')
        parts.append(table(configs))
    if differences := _difference_table(results, data_sets, first):
        parts += ['## Differences, with 95% intervals\n', differences]
    return '\n'.join(parts)


def table(results: Results) -> str:
    """Markdown, with the mean and the sample standard deviation over seeds."""
    columns = _columns(results)
    rows = [['Config', 'Seeds', *map(_title, columns), 'Link purity', 'Minutes']]
    for config, seeds in results.items():
        cells = [_spread(_values(seeds, column)) for column in columns]
        purity = [each['link_purity'] for each in seeds.values() if each['link_purity'] is not None]
        minutes = mean(each['seconds'] for each in seeds.values()) / 60
        rows.append([config, str(len(seeds)), *cells, _spread(purity), f'{minutes:.1f}'])
    return _markdown(rows)


def _difference_table(
    results: dict[str, Results], data_sets: dict[str, DataSet], first: str
) -> str:
    """How far `first` is ahead of each other config, on each data set and in their mean."""
    leads: dict[str, dict[str, dict[Column, Difference]]] = defaultdict(dict)
    for name, configs in results.items():
        scored = data_sets[name].scored
        sources = scored.sources[: scored.num_queries]
        for config, theirs in configs.items():
            if config != first and (lead := _lead(configs.get(first, {}), theirs, sources)):
                leads[config][name or 'all'] = lead
    if not leads:
        return ''
    columns = _columns(*results.values())
    rows = [[f'{first} minus', 'Data', *map(_title, columns)]]
    for config, by_data_set in leads.items():
        lines = list(by_data_set.items())
        if len(lines) > 1 and len(lines) == len(data_sets):
            every = list(by_data_set.values())
            means = {column: averaged([lead[column] for lead in every]) for column in every[0]}
            lines.append(('mean', means))
        for name, lead in lines:
            rows.append([config, name, *(str(lead.get(column, _NONE)) for column in columns)])
    return _markdown(rows)


def _lead(ours: Seeds, theirs: Seeds, sources: np.ndarray) -> dict[Column, Difference]:
    """Each seed is compared with the same seed, or with the one result of a public encoder."""
    pairs: dict[Column, list[tuple[str, str]]] = defaultdict(list)
    for run_seed, result in ours.items():
        other = theirs.get(run_seed) or theirs.get(None)
        if other is None:
            continue
        for stream, hits in result['hits'].items():
            # A public encoder has one stream, which is the rival of all three.
            rival = other['hits'].get(stream) or next(iter(other['hits'].values()))
            for name in hits:
                pairs[stream, name].append((hits[name], rival[name]))
    return {column: paired(each, sources) for column, each in pairs.items()}


def plot(sets: dict[str, Results], path: Path) -> None:
    """A bar for each mean, and a dot for each seed."""
    names = list(dict.fromkeys(name for _, name in _columns(*sets.values())))
    rows = {
        f'{name}: {config}' if len(sets) > 1 else config: seeds
        for name, results in sets.items()
        for config, seeds in results.items()
    }
    figure = Figure((3 + 3 * len(names), 2 + 0.9 * len(rows)), layout='constrained')
    grid = figure.subplots(len(STREAMS), len(names), sharex='col', sharey=True)
    for stream, panels in zip(STREAMS, grid, strict=True):
        for name, axes in zip(names, panels, strict=True):
            for row, seeds in enumerate(rows.values()):
                if values := _values(seeds, (stream, name)):
                    axes.barh(row, mean(values), color='#9ecae1')
                    axes.plot(values, [row] * len(values), 'k.')
            axes.set_title(f'{_title((stream, name))} (%)')
    grid[0, 0].set_yticks(range(len(rows)), list(rows), parse_math=False)
    grid[0, 0].invert_yaxis()
    figure.savefig(path, format='png', dpi=120)


def _columns(*every: Results) -> list[Column]:
    """Those that any run has, by stream."""
    found: list[Column] = []
    for results in every:
        for seeds in results.values():
            for result in seeds.values():
                for stream, scores in result['scores'].items():
                    found += [(stream, name) for name in scores]
    return sorted(dict.fromkeys(found), key=lambda column: STREAMS.index(column[0]))


def _values(seeds: Seeds, column: Column) -> list[float]:
    scores = (result['scores'].get(column[0], {}) for result in seeds.values())
    return [each[column[1]] for each in scores if column[1] in each]


def _title(column: Column) -> str:
    return f'{column[0].title()}: {column[1]}'


def _spread(values: list[float]) -> str:
    if not values:
        return _NONE
    if len(values) == 1:
        return f'{values[0]:.1f}'
    return f'{mean(values):.1f} ± {stdev(values):.1f}'


def _markdown(rows: list[list[str]]) -> str:
    header, *body = rows
    return ''.join(f'| {" | ".join(row)} |\n' for row in (header, ['---'] * len(header), *body))
