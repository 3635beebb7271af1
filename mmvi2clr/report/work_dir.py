"""Reading what a run has left in its work directory, as plain data."""

import csv
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.clustering.clusters import LEFT_OUT
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.engine.cluster_log import CLUSTER_FORMAT_VERSION
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.report.gallery import Clustered
from mmvi2clr.report.history import History, read_history
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.migrate import lift_embeddings
from mmvi2clr.utils.work_dir import BEST, SKIPPED_FILE, latest_checkpoint
from mmvi2clr.video.segments import segments_in


@dataclass
class Run:
    """`clustered` holds the clusters of `clustered_at`. `notes` say what could not be read."""

    history: History
    skipped: dict[str, str]
    config: dict[str, Any] = field(default_factory=dict)
    clustered: Clustered | None = None
    clustered_at: int = 0
    notes: list[str] = field(default_factory=list)
    checkpoint: Path | None = None
    best: dict[str, Any] | None = None  # the `path`, `epoch`, `metric` and `score` of best.pth
    videos: Videos | None = None


def read_run(work_dir: Path, videos: Videos | None = None, video_root: str | None = None) -> Run:
    """`videos` and `video_root` say where the training videos are, if they have moved."""
    if not work_dir.is_dir():
        raise InputError(f'{work_dir}: no such folder. Give the work directory of a run.')
    run = Run(read_history(work_dir), _read_skipped(work_dir / SKIPPED_FILE))
    with suppress(InputError, KeyError):
        run.best = {'path': work_dir / BEST, **read_checkpoint(work_dir / BEST)[KEY]['best']}
    if checkpoint := _own_checkpoint(work_dir, run):
        run.config = checkpoint[KEY]['config']
        run.checkpoint = latest_checkpoint(work_dir)
        run.videos = _training_videos(run.config, videos, video_root)
        run.clustered = _from_checkpoint(checkpoint[KEY], run.videos, must_exist=videos is not None)
        run.clustered_at = checkpoint['meta']['epoch']
    elif epochs := _clustered_epochs(work_dir, run.history):
        run.clustered_at = max(epochs)
        run.clustered = _from_cluster_file(work_dir / 'clusters' / f'epoch_{max(epochs)}.npz')
        run.notes.append(
            'The map, the labels, the order by typicality and the augmented clips need a '
            'checkpoint, and there is none yet.'
        )
    elif not run.history['clusters/count']:
        raise InputError(
            f'{work_dir}: holds no clusters and no pretraining checkpoint. Give the work directory '
            'of a pretraining run, once its first epoch has begun.'
        )
    return run


def _training_videos(config: dict[str, Any], given: Videos | None, root: str | None) -> Videos:
    """As the run read them, but from where the user says that they are now."""
    stored = Videos.from_dataset(inner_datasets(config['train_dataloader']['dataset'])[0])
    if given is None:
        return stored.replace(root=root or stored.root)
    return stored.replace(paths=given.paths, root=root or given.root, **given.options())


def clustered_features(state: dict[str, Any]) -> Tensor:
    return state['bank'][state['clustered_stream']]


def _own_checkpoint(work_dir: Path, run: Run) -> dict[str, Any] | None:
    try:
        path = latest_checkpoint(work_dir)
        if path is None:
            return None
        checkpoint = read_checkpoint(path)
    except InputError as error:
        run.notes.append(str(error))
        return None
    # An earlier run in the same folder may have left it.
    is_ours = checkpoint.get('meta', {}).get('time', '') >= run.history.started
    return checkpoint if is_ours and 'partitions' in checkpoint.get(KEY, {}) else None


def _from_checkpoint(state: dict[str, Any], videos: Videos, must_exist: bool) -> Clustered:
    rows = (state['partitions'][0] != LEFT_OUT).nonzero()[:, 0]
    all_names = state['videos'].split('\0')
    names = [all_names[row] for row in rows.tolist()]
    try:
        listed = videos.read()
    except (InputError, OSError):
        if must_exist:
            raise
        # The page will say that the previews are missing.
        source = Path(videos.named_paths()[0][0])
        root = videos.root or (source.parent if source.suffix else source)
        labels = None
    else:
        root = listed.root
        labels = _labels_by_name(listed, names)
    features = torch.nn.functional.normalize(clustered_features(state)[rows].float())
    addresses = [os.path.join(root, name) for name in names]
    return Clustered(addresses, state['partitions'][:, rows], features, labels)


def _labels_by_name(listed: VideoList, names: list[str]) -> list[str] | None:
    try:
        label_of = dict(zip(listed.names(), listed.label_names(), strict=True))
    except InputError:  # Pretraining takes a list whose labels cannot be read.
        return None
    labels = [label_of.get(name, '') for name in names]
    return labels if any(labels) else None


def _clustered_epochs(work_dir: Path, history: History) -> list[int]:
    numbers = (file.stem.removeprefix('epoch_') for file in work_dir.glob('clusters/epoch_*.npz'))
    epochs = [int(number) for number in numbers if number.isdecimal()]
    return [epoch for epoch in epochs if not history.series or epoch in history['clusters/count']]


def _from_cluster_file(path: Path) -> Clustered:
    try:
        with np.load(path) as file:
            arrays = lift_embeddings(file)
        version = int(arrays['format_version'])
        partitions = arrays['partitions']
        segments = segments_in(arrays['paths'], arrays['starts'], arrays['ends'])
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f'{path}: damaged, or not a file of clusters.') from error
    require_known_format(path, version, CLUSTER_FORMAT_VERSION)
    return Clustered([each.address for each in segments], torch.from_numpy(partitions).long())


def _read_skipped(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    with path.open(encoding='utf-8', errors='surrogateescape', newline='') as file:
        return {row[0]: row[-1] for row in csv.reader(file, 'excel-tab') if row}
