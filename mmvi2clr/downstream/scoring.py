"""Scoring a classifier: unreadable videos, and what `mmvi2clr test` shows for each class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmengine.evaluator import BaseMetric, Evaluator
from mmengine.logging import print_log
from mmengine.registry import METRICS
from mmengine.structures import BaseDataElement

from mmvi2clr.config.arguments import checked
from mmvi2clr.lists.csv_files import write_table
from mmvi2clr.utils.files import atomic_write

TABLE = 'by_class.csv'
PICTURE = 'confusion.png'
# With more classes than these, the picture leaves out their names, and the numbers in its cells.
_MOST_TO_NAME = 60
_MOST_TO_COUNT = 25


class MissCounting(Evaluator):
    """An unreadable video keeps its class, which it gets as the least likely, in any metric."""

    def process(
        self, data_samples: Sequence[BaseDataElement], data_batch: dict | None = None
    ) -> None:
        for sample in data_samples:
            if sample.get('error'):
                scores = torch.ones_like(sample.pred_score).index_fill_(0, sample.gt_label, 0)
                sample.set_pred_score(scores / scores.sum()).set_pred_label(scores.argmax())
        super().process(data_samples, data_batch)


@METRICS.register_module()
class AccuracyByClass(BaseMetric):
    """Logs each class's accuracy, and writes by_class.csv and confusion.png in `folder`.

    `mmvi2clr test` adds it to the config's metrics.

    Args:
        folder: Where the two files go.
        collect_device: 'gpu' for machines that share no folder.

    Example:
        >>> test_evaluator = [dict(type='AccMetric'), dict(type='AccuracyByClass', folder='out')]
    """

    default_prefix = 'acc'

    @checked
    def __init__(self, folder: str | Path, collect_device: str = 'cpu') -> None:
        super().__init__(collect_device)
        self.folder = Path(folder)

    def process(self, data_batch: dict, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            count = len(sample['pred_score'])
            found = count if sample.get('error') else int(sample['pred_label'])
            self.results.append((int(sample['gt_label']), found, count))

    def compute_metrics(self, results: list[tuple[int, int, int]]) -> dict[str, float]:
        truth, found, counts = np.array(results).T
        names = (self.dataset_meta or {}).get('classes') or list(map(str, range(counts[0])))
        print_log(report_by_class(truth, found, names, self.folder), 'current')
        return {}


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
