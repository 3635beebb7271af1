"""The metric of pretraining's validation."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmengine.registry import METRICS
from torch import Tensor

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count
from mmvi2clr.evaluation.scores import STREAMS, score
from mmvi2clr.utils.errors import TrainingError
from mmvi2clr.utils.gather import gather_rows


@METRICS.register_module()
class EncoderRetrieval(BaseMetric):
    """Scores both encoders and their joint embedding by retrieval, on `RetrievalClips`.

    It logs `video_R@k`, `image_R@k` and `joint_R@k` in percent. Each has a `_margin`, which is
    half of its 95% interval. `queries` is how many videos were scored.

    Args:
        topk: For which k to give R@k.
        prefix: What the names start with in the log, in place of `retrieval`.
    """

    default_prefix = 'retrieval'

    @checked
    def __init__(self, topk: Sequence[Count] = (1, 5, 10), prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.topk = topk
        self._skipped: set[str] = set()

    def process(self, data_batch: dict[str, Any], data_samples: Sequence[dict]) -> None:
        for path, error in zip(data_batch['path'], data_batch['error'], strict=True):
            if error and path not in self._skipped:
                self._skipped.add(path)
                print_log(f'Validation skips {path}: {error}', 'current', logging.WARNING)

        columns = {name: data_batch[name] for name in ('index', 'label', 'is_query')}
        # A data set that names no sources has one for each video.
        columns['source'] = data_batch.get('source', data_batch['index'])
        for stream in STREAMS:
            columns[stream] = data_samples[0][f'{stream}_features'].cpu()
        self.results.append({name: rows[data_batch['readable']] for name, rows in columns.items()})

    def evaluate(self, size: int) -> dict[str, float]:
        # The stock collection needs a shared folder, and misorders rows after a skipped video.
        names = list(self.results[0])
        own = [torch.cat([batch[name] for batch in self.results]) for name in names]
        columns = dict(zip(names, gather_rows(*own), strict=True))
        self.results.clear()

        metrics = self.compute_metrics(columns)
        return {f'{self.prefix}/{name}': value for name, value in metrics.items()}

    def compute_metrics(self, results: dict[str, Tensor]) -> dict[str, float]:
        is_query = results['is_query']
        if not is_query.any():
            raise TrainingError('None of the validation videos could be read; the log says why.')
        metrics: dict[str, float] = {}
        for stream in STREAMS:
            scores = score(
                results[stream],
                results['label'],
                results['source'],
                is_query,
                ks=self.topk,
                linear=False,
                rescale=stream != 'joint',
            )
            for name, value in scores.items():
                metrics[f'{stream}_{name}'] = float(value)
                metrics[f'{stream}_{name}_margin'] = value.margin
        return {**metrics, 'queries': int(is_query.sum())}
