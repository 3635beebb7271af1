"""The benchmark's table and plot."""

from pathlib import Path
from statistics import mean, stdev
from typing import Any

from matplotlib.figure import Figure

from mmvi2clr.benchmark.scores import ENCODERS
from mmvi2clr.files import atomic_write

Results = dict[str, list[dict[str, Any]]]  # per config, each seed's result.json


def table(results: Results) -> str:
    """Markdown, with the mean and the sample standard deviation over seeds."""
    columns = [(encoder, name) for encoder in ENCODERS for name in _score_names(results)]
    rows = [['Config', 'Seeds', *(f'{e.title()}: {name}' for e, name in columns), 'Minutes']]
    rows.append(['---'] * len(rows[0]))
    for config, seeds in results.items():
        cells = [_spread([seed['scores'][e][name] for seed in seeds]) for e, name in columns]
        minutes = mean(seed['seconds'] for seed in seeds) / 60
        rows.append([config, str(len(seeds)), *cells, f'{minutes:.1f}'])
    return ''.join(f'| {" | ".join(row)} |\n' for row in rows)


def plot(results: Results, path: Path) -> None:
    """A bar for each mean, and a dot for each seed."""
    names = _score_names(results)
    figure = Figure((3 + 3 * len(names), 2 + 0.6 * len(results)), layout='constrained')
    grid = figure.subplots(len(ENCODERS), len(names), sharex='col', sharey=True)
    for encoder, panels in zip(ENCODERS, grid, strict=True):
        for name, axes in zip(names, panels, strict=True):
            for row, seeds in enumerate(results.values()):
                values = [seed['scores'][encoder][name] for seed in seeds]
                axes.barh(row, mean(values), color='#9ecae1')
                axes.plot(values, [row] * len(values), 'k.')
            axes.set_title(f'{encoder.title()}: {name} (%)')
    grid[0, 0].set_yticks(range(len(results)), list(results), parse_math=False)
    grid[0, 0].invert_yaxis()
    with atomic_write(path) as file:
        figure.savefig(file, format='png', dpi=120)


def _score_names(results: Results) -> list[str]:
    return list(next(iter(results.values()))[0]['scores']['video'])


def _spread(values: list[float]) -> str:
    return f'{mean(values):.1f}' + (f' ± {stdev(values):.1f}' if len(values) > 1 else '')
