"""The runner of fine-tuning and of linear probes."""

import copy
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from mmengine import Config
from mmengine.evaluator import Evaluator
from mmengine.model import BaseModel
from mmengine.registry import RUNNERS
from mmengine.runner import BaseLoop, CheckpointLoader, Runner
from torch.utils.data import DataLoader

from mmvi2clr.config.dataset_configs import video_datasets
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.downstream.completion import complete_config, file_to_load
from mmvi2clr.downstream.scoring import MissCounting
from mmvi2clr.engine.hooks.trained_on import seen_earlier, seen_in
from mmvi2clr.engine.run.fit_to_machine import fit_to_machine
from mmvi2clr.footage.seen import KEEP_IN_TEST, KEEP_IN_VALIDATION, SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.models.backbones import use_2d_convolutions
from mmvi2clr.models.weights import read_weights
from mmvi2clr.utils.compat import keep_scores_in_fp32

_WEIGHTS_SCHEME = 'mmvi2clr-weights://'


@RUNNERS.register_module()
class DownstreamRunner(Runner):
    """MMEngine's runner, which first fills in what a classifier's config leaves as None.

    It takes the backbone and the clips' shape from `load_from`, and the classes from the training
    videos, so the config that it saves is complete. It opens `load_from` without running code from
    it, and does not score the training videos. Its arguments are those of `Runner`.
    """

    @classmethod
    def from_cfg(cls, cfg: Config) -> Runner:
        cfg = copy.deepcopy(cfg)
        fit_to_machine(cfg)
        if video_datasets(cfg):
            complete_config(cfg)
        return super().from_cfg(cfg)

    def build_dataloader(self, dataloader: Any, *args: Any, **options: Any) -> DataLoader:
        if isinstance(dataloader, dict):
            dataloader = copy.deepcopy(dataloader)
            for dataset in inner_datasets(dataloader['dataset']):
                if dataset.get('type') == 'LabelledVideos' and dataset.get('test_mode'):
                    dataset['rows_to_score'] = self._unseen_rows()
        loader = Runner.build_dataloader(dataloader, *args, **options)
        count = len(loader.sampler)
        is_training = getattr(loader.sampler, 'shuffle', False)
        # BatchNorm cannot train on one sample once a small backbone has pooled it to a point.
        if is_training and count > 1 and count % loader.batch_sampler.batch_size == 1:
            loader.batch_sampler.drop_last = True
        return loader

    def _unseen_rows(self) -> Callable[[VideoList], list[int]]:
        """A training run builds its training loop first, and a test builds none."""
        seen = SeenVideos()
        if not self.cfg.get('resume') and (path := file_to_load(self.cfg)):
            seen = seen_earlier(self, read_weights(path))
        if not isinstance(self._train_loop, BaseLoop):
            return partial(seen.rows_to_score, remedy=KEEP_IN_TEST, distributed=True)
        seen |= seen_in(self.train_dataloader)
        return partial(
            seen.rows_to_score, remedy=KEEP_IN_VALIDATION, may_be_same_list=True, distributed=True
        )

    def build_model(self, model: dict) -> BaseModel:
        model = super().build_model(model)
        if hasattr(model, 'backbone'):
            use_2d_convolutions(model.backbone)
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
def load_from_plain_data(filename: str, map_location: str | None = None) -> dict[str, Any]:
    return read_weights(filename.removeprefix(_WEIGHTS_SCHEME))
