"""A recogniser that keeps both of a run's encoders, and starts as the probe that `fit` makes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.models import BaseHead, Recognizer3D
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.encoder_spec import SCOPES, EncoderSpec
from mmvi2clr.config.kinds import Share
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.downstream.head import set_classes
from mmvi2clr.features.embeddings import EQUAL_SHARE
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.probe_head import ProbeHead
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.standardizer import Standardizer
from mmvi2clr.utils.checkpoint import KEY


@MODELS.register_module()
class TwoStreamRecognizer(Recognizer3D):
    """MMAction2's `Recognizer3D`, with the frozen image encoder beside the backbone that learns.

    A fine-tune's `two_streams` key fills it in.

    Args:
        frozen: The `model` of the pretraining config.
        clip: The fields of `ClipSpec` with which videos are scored.
        cls_head: A `TwoStreamHead`.
        **options: Those of `Recognizer3D`.
    """

    @checked
    def __init__(self, frozen: dict, clip: dict, cls_head: dict, **options: Any) -> None:
        network = MODELS.build(frozen).requires_grad_(False)
        share = network.fusion.video_share
        image = {'image_channels': network.widths['image'], 'video_share': _or_half(share)}
        super().__init__(cls_head={**cls_head, **image}, **options)
        self.frozen = network
        self.num_clips = clip['num_clips']
        self._config = _pretraining_config(frozen, clip)
        self.image_features: dict[str, Tensor] = {}  # by address, from `ProbeStartHook`

    @property
    def pretrained(self) -> Pretrained:
        specs = {stream: EncoderSpec.from_config(self._config, stream) for stream in SCOPES}
        return Pretrained(self.frozen.eval(), specs, self._config)

    def train(self, mode: bool = True) -> 'TwoStreamRecognizer':
        super().train(mode)
        self.frozen.eval()
        return self

    def loss(self, inputs: Tensor, data_samples: Sequence, **_: Any) -> dict[str, Tensor]:
        return self.cls_head.loss(self._both_streams(inputs, data_samples), data_samples)

    def predict(self, inputs: Tensor, data_samples: Sequence, **_: Any) -> Sequence:
        return self.cls_head.predict(self._both_streams(inputs, data_samples), data_samples)

    def _both_streams(self, inputs: Tensor, data_samples: Sequence) -> tuple[Tensor, Tensor]:
        """B × V and B × I. As in `embed`, a video's features are the mean of its clips'."""
        clips = pool(self.extract_feat(inputs, test_mode=not self.training)[0])
        video = clips.unflatten(0, inputs.shape[:2]).mean(1)
        rows = [self._image_row(sample.video_id, video.device) for sample in data_samples]
        return video, torch.stack(rows)

    @torch.no_grad()
    def _image_row(self, video: str | np.ndarray, device: torch.device) -> Tensor:
        """`video` is an address, or frames in memory."""
        if isinstance(video, str) and video in self.image_features:
            return self.image_features[video].to(device)
        pretrained = self.pretrained
        views = {}
        for name, spec in pretrained.views(self.num_clips).items():
            if isinstance(video, str):
                pixels = ClipReader(spec).read(video, None)
            else:
                pixels = clips_of(video, spec)
            views[name] = torch.from_numpy(pixels)[None].to(device)
        return pretrained.features(views)['image'][0]


@MODELS.register_module()
class TwoStreamHead(BaseHead):
    """The probe as an MMAction2 head. Its scores hold all classes equally likely beforehand.

    Args:
        image_channels: The width of the image features. The recogniser sets it.
        video_share: How much the video encoder counts. The recogniser sets it.
        dropout_ratio: The share of the features that training hides.
        **options: Those of `BaseHead`, such as `in_channels`, `num_classes` and `loss_cls`.
    """

    log_prior: Tensor
    starts_as_probe = True

    @checked
    def __init__(
        self, image_channels: int, video_share: Share, dropout_ratio: Share = 0.0, **options: Any
    ) -> None:
        super().__init__(**options)
        self.video_share = video_share
        self.dropout_ratio = dropout_ratio
        zeros = np.zeros(self.in_channels + image_channels, np.float32)
        weight = np.zeros((len(zeros), self.num_classes), np.float32)
        standardizer = Standardizer(zeros, zeros + 1, video_share)
        self.probe = ProbeHead(Probe([], standardizer, weight, weight[0], weight[0]))
        self.register_buffer('log_prior', torch.zeros(self.num_classes))

    @property
    def is_fitted(self) -> bool:
        return bool(self.probe.weight.any())

    def start_from(self, probe: Probe, video: np.ndarray) -> None:
        self.probe.mean.copy_(torch.from_numpy(probe.standardizer.mean))
        self.probe.deviation.copy_(torch.from_numpy(probe.standardizer.deviation))
        set_classes(self.probe.weight, self.probe.bias, probe, probe.weight)
        log_prior = self.log_prior.new_tensor(probe.thresholds).log()
        self.log_prior[list(map(int, probe.classes))] = log_prior

    def forward(self, features: tuple[Tensor, Tensor], **_: Any) -> Tensor:
        if not self.training:
            return self.probe(*features)
        row = torch.cat(features, 1).float()
        row = row.where(torch.rand_like(row) >= self.dropout_ratio, self.probe.mean)
        # With the prior, the loss does not push the scores towards the commonest class.
        return self.probe(*row.tensor_split([self.in_channels], 1)) + self.log_prior


def frozen_config(checkpoint: Mapping[str, Any]) -> dict[str, Any] | None:
    """The `Vi2CLR` in a checkpoint of pretraining or of such a recogniser, or else None."""
    model = checkpoint.get(KEY, {}).get('config', {}).get('model', {})
    return model if 'image_backbone' in model else model.get('frozen')


def frozen_tensors(checkpoint: Mapping[str, Any]) -> dict[str, Tensor]:
    """That network's tensors, with the video encoder as fine-tuning has left it."""
    state = checkpoint.get('state_dict', {})
    frozen = {
        name.removeprefix('frozen.'): tensor
        for name, tensor in state.items()
        if name.startswith('frozen.')
    }
    if not frozen:
        return state
    return frozen | {name: state[name] for name in frozen if name.startswith('backbone.')}


def as_fitted(checkpoint: Mapping[str, Any]) -> tuple[Probe, dict[str, Any]]:
    """A two-stream checkpoint as a probe and its encoders, which is what `fit` makes."""
    config = checkpoint[KEY]['config']
    model = config['model']
    names = ('mean', 'deviation', 'weight', 'bias')
    state = checkpoint['state_dict']
    mean, deviation, weight, bias = (state[f'cls_head.probe.{name}'].numpy() for name in names)
    share = _or_half(model['frozen']['fusion'].get('video_share'))
    classes = config.get('classes') or [str(number) for number in range(len(bias))]
    thresholds = np.full(len(bias), 1 / len(bias))
    probe = Probe(list(classes), Standardizer(mean, deviation, share), weight, bias, thresholds)
    ours = {'config': _pretraining_config(model['frozen'], model['clip'])}
    return probe, {'state_dict': frozen_tensors(checkpoint), KEY: ours}


def _pretraining_config(model: dict, clip: dict) -> dict[str, Any]:
    """As much of one as `EncoderSpec` reads."""
    return {'model': model, 'train_dataloader': {'dataset': {'clip': clip}}}


def _or_half(video_share: float | None) -> float:
    return EQUAL_SHARE if video_share is None else video_share
