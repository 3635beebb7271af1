"""One encoder on its own, such as a published one, where a pretrained network has two."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.config.encoder_spec import SCOPES, STILLS, EncoderSpec
from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models.backbones import measure_width, pool, use_2d_convolutions
from mmvi2clr.models.pooling import DEFAULT_POOLING, Views, encode_stills, pooled_width


class SingleEncoder(nn.Module):
    """The network of `spec`. The stream that it lacks has features of width 0.

    An image encoder pools a few stills, as a frozen stream of `Vi2CLR` does. A video encoder
    averages some clips.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.stream = spec.stream
        self.register_buffer('mean', torch.tensor(spec.mean).view(3, 1, 1), persistent=False)
        self.register_buffer('std', torch.tensor(spec.std).view(3, 1, 1), persistent=False)
        self.backbone = MODELS.build({'_scope_': SCOPES[spec.stream], **spec.backbone})
        use_2d_convolutions(self.backbone)
        self.stills = None
        if spec.stream == 'image':
            clip = {name: value for name, value in spec.clip.items() if name != 'size'}
            self.stills = Stills(spec.stills or STILLS['count'], spec.clip['size'], clip or None)
            self.pooling = MODELS.build(spec.pooling or DEFAULT_POOLING)
            width = pooled_width(self.backbone, self.pooling, self.stills, self.stills.size)
        else:
            shape = (spec.clip['clip_len'], spec.clip['size'], spec.clip['size'])
            width = measure_width(self.backbone, shape)
        self.widths = {'video': 0, 'image': 0, spec.stream: width, 'joint': width}

    @property
    def image_backbone(self) -> nn.Module:
        return self.backbone

    @property
    def image_mean(self) -> Tensor:
        return self.mean

    @property
    def image_std(self) -> Tensor:
        return self.std

    def encode_stills(self, views: Views) -> Tensor:
        assert self.stills is not None
        return encode_stills(self.backbone, self.pooling, self.stills, self._normalize, views)

    def _normalize(self, frames: Tensor) -> Tensor:
        return (frames - self.mean) / self.std

    def forward(self, clips: Tensor | None, image_features: Tensor | None) -> dict[str, Tensor]:
        """Each stream's B × D, from uint8 clips of B × V × T × H × W × 3 or pooled stills."""
        features = image_features
        if clips is not None:
            frames = self._normalize(clips.flatten(0, 1).permute(0, 1, 4, 2, 3).float())
            per_clip = pool(self.backbone(frames.transpose(1, 2)))
            features = per_clip.reshape(-1, clips.shape[1], self.widths['video']).mean(1)
        assert features is not None
        empty = features[:, :0]
        return {'video': empty, 'image': empty, self.stream: features, 'joint': normalize(features)}
