"""One pretraining and its scores, in a process of its own, kept in a folder of its own."""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.registry import DATASETS, MODELS
from mmengine.runner import Runner

from mmvi2clr.apis.evaluate import random_twin
from mmvi2clr.apis.pretrained import Pretrained, load_pretrained
from mmvi2clr.benchmark.scores import CLIPS, DataSet, score
from mmvi2clr.clustering import level_of
from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.engine.launch import train
from mmvi2clr.engine.options import drop_validation, use_list_options, use_videos
from mmvi2clr.engine.overrides import apply_options
from mmvi2clr.utils.checkpoint import KEY, as_plain_data, read_checkpoint
from mmvi2clr.utils.errors import InputError, TrainingError, require_known_format
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import latest_checkpoint

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Job:
    """`config` with `options` and `seed`. If not `trained`, only its initial weights are scored,
    and without a seed `config` names a public encoder."""

    name: str
    config: str
    options: dict[str, Any]
    seed: int | None
    data_set: DataSet
    folder: Path
    trained: bool = True

    def load(self) -> Config:
        cfg = load_config(self.config)
        if not is_pretraining(cfg):
            raise InputError(f'{self.config}: not a pretraining config.')
        apply_options(cfg, {**self.options, 'randomness.seed': self.seed or 0})
        drop_validation(cfg)
        use_videos(cfg, self.data_set.videos, None, self.data_set.video_root)
        use_list_options(cfg, self.data_set.listing)
        return cfg

    def claim_folder(self) -> None:
        """Refuses to continue, or to report, what other settings began."""
        settings = (
            {'encoder': self.config} if self.seed is None else _as_json(self.load().to_dict())
        )
        file = self.folder / 'settings.json'
        if not file.exists():
            _write(file, settings)
        elif _read(file) != settings:
            raise InputError(
                f'{self.folder} holds a run with another config or other videos. '
                'Choose another output folder, or delete that one.'
            )

    def result(self) -> dict[str, Any] | None:
        file = self.folder / 'result.json'
        result = _read(file) if file.exists() else {}
        is_current = result.get('collection') == self.data_set.as_recorded() and 'hits' in result
        return result if is_current else None

    def execute(self, threads: int) -> None:
        with ProcessPoolExecutor(1, get_context('spawn')) as process:
            try:
                process.submit(self._train_and_score, threads).result()
            except BrokenProcessPool as error:
                raise TrainingError(
                    f'{self.folder}: the run was killed; see output.log.'
                ) from error

    def _train_and_score(self, threads: int) -> None:
        _send_output_to(self.folder / 'output.log')
        torch.set_num_threads(threads)
        clock = _Clock()
        if self.seed is None:
            scored = score(load_pretrained(self.config), self.data_set)
        elif self.trained:
            cfg = self.load()
            cfg.merge_from_dict({'work_dir': str(self.folder), 'resume': True})
            train(cfg, [clock])
            checkpoint = str(latest_checkpoint(self.folder))
            pretrained = load_pretrained(checkpoint)
            level = cfg.default_hooks.get('clustering', {}).get('level', 0)
            clusters = level_of(read_checkpoint(checkpoint)[KEY]['partitions'], level)
            scored = score(pretrained, self.data_set, clusters)
        else:
            scored = self._score_untrained(self.load(), self.seed)
        result = {'collection': self.data_set.as_recorded(), 'seconds': clock.seconds, **scored}
        _write(self.folder / 'result.json', result)

    def _score_untrained(self, cfg: Config, seed: int) -> dict[str, Any]:
        model = MODELS.build(cfg.model)
        config = cfg.to_dict()
        config['model'].update(model.settled)
        untrained = Pretrained(model, config)
        dataset = {**config['train_dataloader']['dataset'], 'cache_gb': 0}
        dataset['clip'] = {**untrained.clip, 'num_clips': CLIPS}
        # A frozen encoder's weights are its initial ones.
        frozen = model.image_weights if model.stills else None
        twin = random_twin(untrained, DATASETS.build(dataset), seed, frozen)
        return score(Pretrained(twin, config), self.data_set)


class _Clock(Hook):
    """Counts training time across resumes, since checkpoints keep the message hub's entries."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._last = time.monotonic()

    def before_train(self, runner: Runner) -> None:
        self.seconds = runner.message_hub.get_info('training_seconds', 0.0)

    def after_train_epoch(self, runner: Runner) -> None:
        before, self._last = self._last, time.monotonic()
        self.seconds += self._last - before
        runner.message_hub.update_info('training_seconds', self.seconds)


def _send_output_to(path: Path) -> None:
    with path.open('a') as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(as_plain_data(value)))


def _write(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({'format_version': FORMAT_VERSION, **content}, indent=1).encode())


def _read(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    require_known_format(path, content.pop('format_version'), FORMAT_VERSION)
    return content
