"""What `test` shows for each class: a table, and a confusion matrix."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmvi2clr.lists.csv_files import write_table
from mmvi2clr.utils.files import atomic_write

TABLE = 'by_class.csv'
PICTURE = 'confusion.png'
# With more classes than these, the picture leaves out their names, and the numbers in its cells.
_MOST_TO_NAME = 60
_MOST_TO_COUNT = 25


def report_by_class(
    truth: np.ndarray, found: np.ndarray, names: Sequence[str], folder: Path
) -> str:
    """Writes the table and the picture, and returns the table as text.

    `truth` and `found` are class numbers. An unreadable video is found as `len(names)`.
    """
    matrix = np.zeros((len(names), len(names) + 1), int)
    np.add.at(matrix, (truth, found), 1)
    present = np.flatnonzero(matrix.any(1))
    columns: dict[str, list] = {
        'class': [names[number] for number in present.tolist()],
        'videos': matrix.sum(1)[present].tolist(),
        'accuracy': (matrix[present, present] / matrix.sum(1)[present]).round(4).tolist(),
        'unreadable': matrix[present, -1].tolist(),
    }
    write_table(folder / TABLE, columns)
    _draw(matrix, names, folder / PICTURE)
    rows = zip(*columns.values(), strict=True)
    lines = [f'{share:7.1%} of {count:5}  {name}' for name, count, share, _ in rows]
    return '\n'.join(['Accuracy by class:', *lines])


def _draw(matrix: np.ndarray, names: Sequence[str], path: Path) -> None:
    from matplotlib.figure import Figure

    shares = matrix / matrix.sum(1, keepdims=True).clip(1)
    guesses = [*names, 'unreadable'] if matrix[:, -1].any() else names
    side = 3 + 0.3 * min(len(names), _MOST_TO_NAME)
    figure = Figure((side + 1, side), layout='constrained')
    axes = figure.subplots()
    image = axes.imshow(shares[:, : len(guesses)], cmap='Blues', vmin=0, vmax=1)
    figure.colorbar(image, label='Share of the true class', shrink=0.7)
    axes.set(xlabel='Predicted', ylabel='True')
    if len(names) <= _MOST_TO_NAME:
        axes.set_xticks(range(len(guesses)), guesses, rotation=90, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(names) <= _MOST_TO_COUNT:
        for row, column in np.argwhere(matrix):
            colour = 'white' if shares[row, column] > 0.5 else 'black'
            axes.text(column, row, matrix[row, column], ha='center', va='center', color=colour)
    with atomic_write(path) as file:
        figure.savefig(file, format='png', dpi=110)
