"""Keeping the epoch with the best validation."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import torch
from mmengine.runner import Runner

from mmvi2clr import __version__
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.utils.checkpoint import KEY, as_plain_data, read_checkpoint
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import set_aside

_HIGHER_IS_BETTER = re.compile(r'R@|top|acc|mAP|mean1|precision|recall|f1')


class BestEpoch:
    """Writes `path`. Pretraining goes by the joint embedding, since that is what users deploy."""

    def __init__(self, runner: Runner, path: Path) -> None:
        self.path = path
        self._logger = runner.logger
        self._validation = _validation_digest(runner)
        stored = read_checkpoint(path).get(KEY, {}).get('best') if path.exists() else {}
        if stored is None:
            raise InputError(f'{path}: no run wrote it, and this one would replace it. Move it.')
        self._best = stored if runner.epoch > 0 else {}

    def keep_if_better(self, checkpoint: dict[str, Any], metrics: dict[str, float]) -> None:
        names = [name for name in metrics if _HIGHER_IS_BETTER.search(name)]
        # An encoder that has not yet seen whole backgrounds is of no use on plain clips.
        if not names or checkpoint['state_dict'].get('data_preprocessor.background', 1) < 1:
            return
        metric = next((name for name in names if 'joint_' in name), names[0])
        rule = {'metric': metric, 'validation': self._validation}
        if self._best and any(self._best.get(name) != value for name, value in rule.items()):
            folder = set_aside(self.path.parent, [self.path])
            self._logger.warning(f'{self.path} was chosen by another score. It is now in {folder}.')
        elif self._best and metrics[metric] <= self._best['score']:
            return
        epoch = checkpoint['meta']['epoch']
        self._best = {**rule, 'score': float(metrics[metric]), 'epoch': epoch}
        with atomic_write(self.path) as file:
            torch.save({**checkpoint, KEY: {**checkpoint[KEY], 'best': self._best}}, file)
        self._logger.info(f'Epoch {epoch} has the best {metric} so far: see {self.path}.')


def _validation_digest(runner: Runner) -> str:
    """Equal if validation scores the same videos and labels in the same way, wherever they are."""
    parts: list[Any] = [__version__, runner.cfg.get('val_evaluator')]
    for settings in inner_datasets((runner.cfg.get('val_dataloader') or {}).get('dataset', {})):
        parts += [settings.get('clip'), settings.get('pipeline')]
    for dataset in inner_datasets(runner.val_dataloader.dataset):
        parts.append(len(dataset))
        if hasattr(dataset, 'scored'):
            scored = dataset.scored
            names = [os.path.basename(address) for address in scored.addresses]
            parts += [names, scored.labels, scored.sources, scored.num_queries]
        elif hasattr(dataset, 'videos'):
            parts += [dataset.videos.names(), dataset.labels]
    return hashlib.sha256(json.dumps(as_plain_data(parts), sort_keys=True).encode()).hexdigest()
