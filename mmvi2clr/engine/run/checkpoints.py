"""What a checkpoint records of its run, and how the runner opens one."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from mmengine import dist
from mmengine.runner import CheckpointLoader, Runner

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.utils.checkpoint import as_plain_data, pack_names, read_checkpoint

# With this before a path, the runner opens the file through `load_from_plain_data`.
RESUME_SCHEME = 'mmvi2clr-resume://'


def recorded_config(runner: Runner) -> dict[str, Any]:
    """The run's config as plain data, with the parts that published weights filled in."""
    config = runner.cfg.to_dict()
    config['model'].update(getattr(unwrap(runner.model), 'completed_config', {}))
    return as_plain_data(config)


def recorded_videos(runner: Runner) -> dict[str, Any]:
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


def file_digest(path: str | Path) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@CheckpointLoader.register_scheme(prefixes=RESUME_SCHEME)
def load_from_plain_data(filename: str, map_location: str | None = None) -> dict[str, Any]:
    """Rank 0 reads the file as plain data and sends it to the others, who need not see it."""
    path = filename.removeprefix(RESUME_SCHEME)
    message = [read_checkpoint(path) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    checkpoint = message[0]
    checkpoint.get('meta', {}).pop('config', None)  # MMEngine would execute this text
    return checkpoint


def loaded_file(runner: Runner) -> str:
    """The checkpoint that the runner starts from, for messages."""
    return str(runner.cfg.get('load_from') or runner.work_dir).removeprefix(RESUME_SCHEME)
