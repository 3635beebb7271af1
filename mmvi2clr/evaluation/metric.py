import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.dist import is_main_process
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmengine.registry import METRICS
from torch import Tensor

from mmvi2clr.evaluation.leaks import warn_of_copies
from mmvi2clr.evaluation.scores import Hits, Labelled, retrieval_hits, scores_of
from mmvi2clr.utils.errors import TrainingError
from mmvi2clr.utils.gather import gather_rows


@METRICS.register_module()
class EncoderRetrieval(BaseMetric):
    """R@k in percent for both encoders, on the backbone features of `RetrievalClips`.

    Each has a `_margin`, which is half of its 95% interval. `queries` is how many were scored.
    """

    default_prefix = 'retrieval'

    def __init__(self, topk: Sequence[int] = (1, 5, 10), prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self.topk = topk
        self._named: set[str] = set()
        self._paths: dict[int, str] = {}
        self._has_warned = False

    def process(self, data_batch: dict[str, Any], data_samples: Sequence[dict]) -> None:
        for path, error in zip(data_batch['path'], data_batch['error'], strict=True):
            if error and path not in self._named:
                self._named.add(path)
                print_log(f'Validation skips {path}: {error}', 'current', logging.WARNING)
        self._paths.update(zip(data_batch['index'].tolist(), data_batch['path'], strict=True))
        columns = [data_batch[name] for name in ('index', 'label', 'is_query')]
        columns += [data_samples[0][f'{name}_features'].cpu() for name in ('video', 'image')]
        columns += [data_batch['source']] if 'source' in data_batch else []
        self.results.append([column[data_batch['readable']] for column in columns])

    def evaluate(self, size: int) -> dict[str, float]:
        # The stock collection needs a shared folder, and misorders rows after a skipped video.
        index, *columns = gather_rows(*map(torch.cat, zip(*self.results, strict=True)))
        self.results.clear()
        metrics = self.compute_metrics(columns)
        if is_main_process() and not self._has_warned:
            names = [self._paths.get(row, f'video {row}') for row in index.tolist()]
            self._has_warned = warn_of_copies(columns[2:4], columns[1], names)
        return {f'{self.prefix}/{name}': value for name, value in metrics.items()}

    def compute_metrics(self, results: list[Tensor]) -> dict[str, float]:
        labels, is_query, video, image, *given = results
        sources = given[0] if given else torch.arange(len(labels))
        if not is_query.any():
            raise TrainingError('None of the validation videos could be read; the log says why.')
        rows = Labelled(labels, sources, is_query)
        hits: Hits = {}
        for stream, features in (('video', video), ('image', image)):
            found = retrieval_hits(features, rows, self.topk)
            hits |= {f'{stream}_{name}': hit for name, hit in found.items()}
        scores = scores_of(hits, sources[is_query].numpy())
        return {
            **{name: float(score) for name, score in scores.items()},
            **{f'{name}_margin': (score.high - score.low) / 2 for name, score in scores.items()},
            'queries': int(is_query.sum()),
        }
