"""What a run's results were made from, so that a resume never passes old ones off as new."""

import hashlib
import json
import os
from typing import Any

import torch
from mmengine.runner import Runner

from mmvi2clr import __version__
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.engine.run.checkpoints import loaded_file
from mmvi2clr.utils.checkpoint import as_plain_data, pack_names
from mmvi2clr.utils.errors import InputError

_START_AGAIN = 'Leave out --resume to train afresh. The earlier run is then moved aside.'


def training_videos(runner: Runner) -> dict[str, Any]:
    """The `videos` that the run trains on, by name, and a classifier's `labels` for them."""
    datasets = inner_datasets(runner.train_dataloader.dataset)
    if hasattr(runner.train_dataloader.dataset, 'videos'):
        datasets = [runner.train_dataloader.dataset]
    datasets = [each for each in datasets if hasattr(each, 'videos')]
    record: dict[str, Any] = {
        'videos': pack_names(name for each in datasets for name in each.videos.names())
    }
    labels = [torch.tensor(each.labels) for each in datasets if hasattr(each, 'labels')]
    if labels:
        record['labels'] = torch.cat(labels)
    return record


def require_same_videos(runner: Runner, saved: dict[str, Any], epochs_done: int) -> None:
    """Refuses to resume if a label has changed, or if other videos would never be trained on."""
    now = training_videos(runner)
    if 'labels' in saved and 'labels' in now:
        before = _labels_by_name(saved)
        changed = [n for n, label in _labels_by_name(now).items() if before.get(n, label) != label]
        if changed:
            raise InputError(
                f'{loaded_file(runner)}: was trained with other labels for {len(changed)} of the '
                f'videos, such as {changed[0]}. {_START_AGAIN}'
            )
    if epochs_done >= runner.max_epochs and saved.get('videos', now['videos']) != now['videos']:
        raise InputError(
            f'{loaded_file(runner)}: has finished its {epochs_done} epochs, on other videos than '
            f'these. {_START_AGAIN} To go on instead, raise train_cfg.max_epochs.'
        )


def require_same_weights(checkpoint: dict[str, Any], path: str, load_from: str) -> None:
    """Refuses to resume from `path` if that run began with another file than `load_from`."""
    began_with = checkpoint.get('message_hub', {}).get('runtime_info', {}).get('load_from_digest')
    if began_with and os.path.isfile(load_from) and began_with != file_digest(load_from):
        raise InputError(f'{path}: began with other weights than {load_from}. {_START_AGAIN}')


def file_digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, 'rb') as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def validation_digest(runner: Runner) -> str:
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


def _labels_by_name(record: dict[str, Any]) -> dict[str, int]:
    return dict(zip(record['videos'].split('\0'), record['labels'].tolist(), strict=True))
