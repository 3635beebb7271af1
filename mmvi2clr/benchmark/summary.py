"""The benchmark's tables and plot."""

from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mmvi2clr.benchmark.differences import Difference, averaged, paired
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.utils.files import atomic_write

Results = dict[str, dict[int | None, dict[str, Any]]]
"""By config and seed, each result.json. A frozen encoder has the one seed None."""

Column = tuple[str, str]  # a stream, and a score
_NONE = '–'


def table(results: Results) -> str:
    """Markdown, with the mean and the sample standard deviation over seeds."""
    columns = _columns(results, 'scores')
    rows = [['Config', 'Seeds', *map(_title, columns), 'Link purity', 'Minutes']]
    for config, seeds in results.items():
        cells = [_spread(_values(seeds, column)) for column in columns]
        purity = [each['link_purity'] for each in seeds.values() if each['link_purity'] is not None]
        minutes = mean(each['seconds'] for each in seeds.values()) / 60
        rows.append([config, str(len(seeds)), *cells, _spread(purity), f'{minutes:.1f}'])
    return _markdown(rows)


def difference_table(first: str, sets: dict[str, tuple[Results, np.ndarray]]) -> str:
    """How far `first` is ahead of each other config, given each data set's results and sources."""
    found: dict[str, dict[str, dict[Column, Difference]]] = defaultdict(dict)
    for number, (name, (results, sources)) in enumerate(sets.items()):
        for config, theirs in results.items():
            if config != first and (lead := _lead(results.get(first, {}), theirs, sources, number)):
                found[config][name] = lead
    if not found:
        return ''
    columns = list(dict.fromkeys(c for r, _ in sets.values() for c in _columns(r, 'hits')))
    rows = [[f'{first} minus', 'Data', *map(_title, columns)]]
    for config, leads in found.items():
        lines = list(leads.items())
        if len(lines) == len(sets) > 1:
            means = {c: averaged([lead[c] for _, lead in lines]) for c in lines[0][1]}
            lines.append(('mean', means))
        rows += [[config, name, *(str(by.get(c, _NONE)) for c in columns)] for name, by in lines]
    return _markdown(rows)


def _lead(ours: dict, theirs: dict, sources: np.ndarray, seed: int) -> dict[Column, Difference]:
    pairs = [
        (result['hits'], other['hits'])
        for run_seed, result in ours.items()
        if (other := theirs.get(run_seed) or theirs.get(None))
    ]
    lead = {}
    for stream, scores in pairs[0][0].items() if pairs else ():
        # A public encoder is the rival of all three streams.
        rival = stream if stream in pairs[0][1] else next(iter(pairs[0][1]))
        for name in scores:
            hits = [(first[stream][name], second[rival][name]) for first, second in pairs]
            lead[stream, name] = paired(hits, sources, seed)
    return lead


def plot(sets: dict[str, Results], path: Path) -> None:
    """A bar for each mean, and a dot for each seed."""
    names = list(dict.fromkeys(n for each in sets.values() for _, n in _columns(each, 'scores')))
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
    with atomic_write(path) as file:
        figure.savefig(file, format='png', dpi=120)


def _columns(results: Results, part: str) -> list[Column]:
    every = [result[part] for seeds in results.values() for result in seeds.values()]
    return list(dict.fromkeys((s, n) for s in STREAMS for each in every for n in each.get(s, ())))


def _values(seeds: dict, column: Column) -> list[float]:
    scores = (result['scores'].get(column[0], {}) for result in seeds.values())
    return [each[column[1]] for each in scores if column[1] in each]


def _title(column: Column) -> str:
    return f'{column[0].title()}: {column[1]}'


def _spread(values: list[float]) -> str:
    if not values:
        return _NONE
    return f'{mean(values):.1f}' + (f' ± {stdev(values):.1f}' if len(values) > 1 else '')


def _markdown(rows: list[list[str]]) -> str:
    header, *body = rows
    return ''.join(f'| {" | ".join(row)} |\n' for row in (header, ['---'] * len(header), *body))
