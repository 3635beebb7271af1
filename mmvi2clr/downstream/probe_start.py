"""Starting a fine-tune's head as the probe that `fit` makes, for one stream or two."""

from dataclasses import asdict

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import DataLoader

from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.downstream.two_streams import TwoStreamRecognizer
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.utils.checkpoint import KEY


@HOOKS.register_module(name=['ProbeStartHook', 'TwoStreamHook'])  # Saved configs have both.
class ProbeStartHook(Hook):
    """Fits a head that `starts_as_probe` on the training videos, through the cache of `embed`.

    BatchNorm then keeps its statistics, since the head depends on them. A `TwoStreamRecognizer`
    also gets the frozen image features of its videos, so that each is computed once.
    """

    def before_train(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        self._batch_norms = []
        if not getattr(model.cls_head, 'starts_as_probe', False):
            return
        self._batch_norms = [each for each in model.modules() if isinstance(each, _BatchNorm)]
        if not model.cls_head.is_fitted:
            _fit_head(runner)
        _attach_image_features(runner, runner.train_dataloader)
        if runner.val_loop is not None:
            _attach_image_features(runner, runner.val_dataloader)

    def before_train_iter(self, runner: Runner, *_: object, **__: object) -> None:
        for layer in self._batch_norms:
            layer.eval()

    def before_test(self, runner: Runner) -> None:
        _attach_image_features(runner, runner.test_dataloader)


def _fit_head(runner: Runner) -> None:
    datasets = inner_datasets(runner.train_dataloader.dataset)
    labels = np.concatenate([each.labels for each in datasets])
    sources: list[int] = []
    for dataset in datasets:
        sources += list(len(sources) + recordings_of(dataset.videos, distributed=True).numbers)
    features, errors = _features(runner, runner.train_dataloader)
    rows = np.delete(np.arange(len(labels)), list(errors))
    if len(set(labels[rows])) < 2:
        return  # too few can be read, which training will report
    head = unwrap(runner.model).cls_head
    video, image = features['video'][rows], features['image'][rows]
    names = labels[rows].astype(str).tolist()
    probe, _ = fit_probe(video, image, names, np.array(sources)[rows], head.video_share)
    head.start_from(probe, video)
    runner.logger.info(f'The head starts as a probe on {len(rows)} videos.')


def _attach_image_features(runner: Runner, loader: DataLoader) -> None:
    model = unwrap(runner.model)
    if isinstance(model, TwoStreamRecognizer):
        features = torch.from_numpy(_features(runner, loader)[0]['image'])
        model.image_features.update(zip(_addresses(loader), features, strict=True))


def _features(runner: Runner, loader: DataLoader) -> tuple[dict[str, np.ndarray], dict[int, str]]:
    """Each stream's rows, from the clips with which videos are scored, and the unreadable."""
    model = unwrap(runner.model)
    if isinstance(model, TwoStreamRecognizer):
        pretrained = model.pretrained
    else:
        export = {
            'state_dict': model.backbone.state_dict(prefix='backbone.'),
            KEY: {'encoder': asdict(EncoderSpec.from_config(runner.cfg, 'video'))},
        }
        pretrained = Pretrained.from_checkpoint(export, runner.cfg.filename)
    num_clips = getattr(model, 'num_clips', clip_readers(runner.cfg)[-1].get('num_clips', 1))
    encoder = Encoder.loaded(pretrained).using(num_clips, loader.num_workers)
    return encoder.features(_addresses(loader))


def _addresses(loader: DataLoader) -> list[str]:
    return [address for each in inner_datasets(loader.dataset) for address in each.addresses]
