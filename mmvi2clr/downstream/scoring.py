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
from mmvi2clr.evaluation.by_class import report_by_class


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
