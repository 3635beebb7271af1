"""One pretraining and its scores, in a process of its own, kept in a folder of its own."""

import copy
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
from mmengine.registry import MODELS
from mmengine.runner import Runner

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.benchmark.records import RESULT, SETTINGS, read_record, write_record
from mmvi2clr.benchmark.scores import purity_of, scores_and_hits
from mmvi2clr.clustering import level_of
from mmvi2clr.collection.evaluate import untrained
from mmvi2clr.config.encoder_spec import SCOPES, EncoderSpec
from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.engine.run.cfg_options import apply_options
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import drop_validation, use_videos
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.model_files import ModelFiles
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.utils.checkpoint import KEY, as_plain_data, pack_names, read_checkpoint
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.work_dir import checkpoint_file, latest_checkpoint


@dataclass(frozen=True)
class Job:
    """`config` with `options` and `seed`, as the row `name` of the tables.

    If it is not `trained`, its initial weights are scored. Without a seed, `config` names a public
    encoder.
    """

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
        apply_options(cfg, {**self.options, 'randomness.seed': self.seed})
        drop_validation(cfg)
        use_videos(cfg, self.data_set.videos.replace(groups=None))
        return cfg

    def claim_folder(self) -> None:
        """Refuses to continue, or to report, what other settings began."""
        if self.seed is None:
            return  # Its folder is named after it, and its result knows its videos.
        config = json.loads(json.dumps(as_plain_data(self.load().to_dict())))
        stored = read_record(self.folder / SETTINGS)
        if not stored:
            write_record(self.folder / SETTINGS, {'config': config})
        elif _essentials(stored['config']) != _essentials(config) or self._has_other_videos():
            raise InputError(
                f'{self.folder} holds a run with another config or other videos. '
                'Choose another output folder, or delete that one.'
            )

    def _has_other_videos(self) -> bool:
        checkpoint = None if self.result() else latest_checkpoint(self.folder)
        if checkpoint is None:
            return False
        trained_on = read_checkpoint(checkpoint)[KEY]['videos']
        return trained_on != pack_names(self.data_set.training_list.names())

    def result(self) -> dict[str, Any] | None:
        """None unless it has been scored on these very videos and labels."""
        result = read_record(self.folder / RESULT)
        return result if result.get('data') == self.data_set.digest() else None

    def execute(self, threads: int) -> None:
        with ProcessPoolExecutor(1, get_context('spawn')) as process:
            try:
                process.submit(self._train_and_score, threads).result()
            except BrokenProcessPool as error:
                message = f'{self.folder}: the run was killed; see output.log.'
                raise TrainingError(message) from error

    def _train_and_score(self, threads: int) -> None:
        _send_output_to(self.folder / 'output.log')
        torch.set_num_threads(threads)
        result: dict[str, Any] = {'data': self.data_set.digest(), 'seconds': 0, 'link_purity': None}
        if self.trained:
            result |= self._train()
            encoder = Encoder.in_files(ModelFiles(self.folder))
        elif self.seed is None:
            encoder = Encoder.in_files(ModelFiles(self.config))
        else:
            encoder = untrained(Encoder.loaded(self._built()), self.data_set.scored, self.seed)
        encoder = encoder.using(encoder.num_clips, num_workers=0)
        write_record(self.folder / RESULT, result | scores_and_hits(encoder, self.data_set))

    def _train(self) -> dict[str, Any]:
        cfg = self.load()
        cfg.update(work_dir=str(self.folder), resume=True)
        clock = _Clock()
        run_training(cfg, [clock])
        partitions = read_checkpoint(checkpoint_file(self.folder))[KEY]['partitions']
        level = cfg.default_hooks.get('clustering', {}).get('level', 0)
        purity = purity_of(level_of(partitions, level), self.data_set)
        return {'seconds': clock.seconds, 'link_purity': purity}

    def _built(self) -> Pretrained:
        config = self.load().to_dict()
        model = MODELS.build(config['model'])
        model.init_weights()  # which loads a frozen encoder's
        config['model'].update(model.completed_config)
        specs = {stream: EncoderSpec.from_config(config, stream) for stream in SCOPES}
        return Pretrained(model, specs, config)


class _Clock(Hook):
    """Counts training time across resumes, since checkpoints keep the message hub's entries."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._last = time.monotonic()

    def before_train(self, runner: Runner) -> None:
        self.seconds = runner.message_hub.get_info('training_seconds', 0.0)

    def after_train_epoch(self, runner: Runner) -> None:
        now = time.monotonic()
        self.seconds += now - self._last
        self._last = now
        runner.message_hub.update_info('training_seconds', self.seconds)


def _send_output_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open('a') as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)


def _essentials(config: dict[str, Any]) -> dict[str, Any]:
    """Without where the videos lie, so that they may move, and without the name of the logs."""
    config = copy.deepcopy(config)
    config.pop('experiment_name', None)
    config['train_dataloader']['dataset'].update(ann_file=None, data_prefix=None)
    return config
