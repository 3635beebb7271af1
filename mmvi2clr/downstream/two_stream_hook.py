"""Getting a `TwoStreamRecognizer` ready to train or to be tested."""

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch import Tensor
from torch.utils.data import DataLoader

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.downstream.probe_start import probe_on
from mmvi2clr.downstream.two_streams import TwoStreamRecognizer
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.features.encoder import Encoder


@HOOKS.register_module()
class TwoStreamHook(Hook):
    """Computes each video's frozen image features once, and fits a new head as `fit` would.

    It does nothing for other recognisers.

    Example:
        >>> default_hooks = dict(two_streams=dict(type='TwoStreamHook'))
    """

    def before_train(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        if not isinstance(model, TwoStreamRecognizer):
            return
        features, errors = _embed(model, runner.train_dataloader)
        if not model.cls_head.probe.weight.any():
            rows = np.delete(np.arange(len(features['video'])), list(errors))
            video, image = features['video'][rows].numpy(), features['image'][rows].numpy()
            probe = probe_on(runner, rows, video, image, model.cls_head.video_share)
            model.cls_head.start_from(probe)
            runner.logger.info(f'The head starts as a probe on both streams of {len(rows)} videos.')
        if runner.val_loop is not None:
            _embed(model, runner.val_dataloader)

    def before_test(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        if isinstance(model, TwoStreamRecognizer):
            _embed(model, runner.test_dataloader)


def _embed(
    model: TwoStreamRecognizer, loader: DataLoader
) -> tuple[dict[str, Tensor], dict[int, str]]:
    """Hands the model the image features of the loader's videos. It shares `embed`'s cache."""
    addresses = [address for each in inner_datasets(loader.dataset) for address in each.addresses]
    encoder = Encoder.loaded(model.pretrained).using(model.num_clips, loader.num_workers)
    rows, errors = encoder.features(addresses)
    features = {stream: torch.from_numpy(table) for stream, table in rows.items()}
    model.image_features.update(zip(addresses, features['image'], strict=True))
    return features, errors
