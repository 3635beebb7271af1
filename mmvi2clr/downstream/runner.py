"""The runner of fine-tuning and of linear probes."""

import copy
import os
from typing import Any

from mmengine import Config
from mmengine.evaluator import Evaluator
from mmengine.model import BaseModel
from mmengine.registry import RUNNERS
from mmengine.runner import CheckpointLoader, Runner
from torch.utils.data import DataLoader

from mmvi2clr.config.dataset_configs import video_datasets
from mmvi2clr.downstream.completion import complete_config
from mmvi2clr.downstream.scoring import MissCounting
from mmvi2clr.engine.fit_to_machine import fit_to_machine
from mmvi2clr.models.weights import read_weights
from mmvi2clr.utils.compat import keep_scores_in_fp32

_WEIGHTS_SCHEME = 'mmvi2clr-weights://'


@RUNNERS.register_module()
class DownstreamRunner(Runner):
    """MMEngine's runner, which first fills in what a classifier's config leaves as None.

    It takes the backbone and the clips' shape from `load_from`, and the classes from the training
    videos, so the config that it saves is complete. It opens `load_from` without running code from
    it. Its arguments are those of `Runner`.

    Example:
        >>> runner_type = 'DownstreamRunner'
    """

    @classmethod
    def from_cfg(cls, cfg: Config) -> Runner:
        cfg = copy.deepcopy(cfg)
        fit_to_machine(cfg)
        if video_datasets(cfg):
            complete_config(cfg)
        return super().from_cfg(cfg)

    @staticmethod
    def build_dataloader(*args: Any, **options: Any) -> DataLoader:
        loader = Runner.build_dataloader(*args, **options)
        count = len(loader.sampler)
        is_training = getattr(loader.sampler, 'shuffle', False)
        # BatchNorm cannot train on one sample once a small backbone has pooled it to a point.
        if is_training and count > 1 and count % loader.batch_sampler.batch_size == 1:
            loader.batch_sampler.drop_last = True
        return loader

    def build_model(self, model: dict) -> BaseModel:
        model = super().build_model(model)
        model.train()  # OpenMMLab freezes `frozen_stages` here, which must come before DDP.
        if hasattr(model, 'cls_head'):
            keep_scores_in_fp32(model.cls_head)
        return model

    def build_evaluator(self, evaluator: dict | list) -> Evaluator:
        built = super().build_evaluator(evaluator)
        return MissCounting(built.metrics) if type(built) is Evaluator else built

    def load_checkpoint(self, filename: str, *args: Any, **options: Any) -> dict[str, Any]:
        if not self.cfg.get('resume') and '://' not in str(filename):
            filename = f'{_WEIGHTS_SCHEME}{os.path.expanduser(filename)}'
        return super().load_checkpoint(filename, *args, **options)


@CheckpointLoader.register_scheme(prefixes=_WEIGHTS_SCHEME)
def _load_plain_data(filename: str, map_location: str | None = None) -> dict[str, Any]:
    return read_weights(filename.removeprefix(_WEIGHTS_SCHEME))
