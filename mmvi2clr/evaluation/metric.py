import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmengine.registry import METRICS
from torch import Tensor

from mmvi2clr.errors import TrainingError
from mmvi2clr.evaluation.retrieval import nearest, recall_at, standardize
from mmvi2clr.gather import gather_rows


@METRICS.register_module()
class EncoderRetrieval(BaseMetric):
    """R@k in percent for both encoders, on standardised backbone features of `RetrievalClips`."""

    default_prefix = 'retrieval'

    def __init__(self, topk: Sequence[int] = (1, 5, 10), prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.topk = topk
        self._named: set[str] = set()

    def process(self, data_batch: dict[str, Any], data_samples: Sequence[dict]) -> None:
        for path, error in zip(data_batch['path'], data_batch['error'], strict=True):
            if error and path not in self._named:
                self._named.add(path)
                print_log(f'Validation skips {path}: {error}', 'current', logging.WARNING)
        columns = [data_batch[name] for name in ('index', 'label', 'is_query')]
        columns += [data_samples[0][f'{name}_features'].cpu() for name in ('video', 'image')]
        columns += [data_batch['source']] if 'source' in data_batch else []
        self.results.append([column[data_batch['readable']] for column in columns])

    def evaluate(self, size: int) -> dict[str, float]:
        # The stock collection needs a shared folder, and misorders rows after a skipped video.
        _, *columns = gather_rows(*map(torch.cat, zip(*self.results, strict=True)))
        self.results.clear()
        metrics = self.compute_metrics(columns)
        return {f'{self.prefix}/{name}': value for name, value in metrics.items()}

    def compute_metrics(self, results: list[Tensor]) -> dict[str, float]:
        labels, is_query, video, image, *given = results
        sources = given[0] if given else torch.arange(len(labels))
        if not is_query.any():
            raise TrainingError('None of the validation videos could be read; the log says why.')
        in_gallery = is_query if is_query.all() else ~is_query
        metrics = {}
        for name, features in (('video', video), ('image', image)):
            features = standardize(features, features[in_gallery])
            own = (sources[is_query], sources[in_gallery])
            neighbors = nearest(features[is_query], features[in_gallery], max(self.topk), own)
            recalls = recall_at(neighbors, labels[is_query], labels[in_gallery], self.topk)
            metrics.update({f'{name}_R@{k}': recall for k, recall in recalls.items()})
        return metrics
