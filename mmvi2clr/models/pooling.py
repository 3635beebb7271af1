"""Ways to make one feature for a video out of what an image backbone sees in its frames."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.encoder_spec import FPS
from mmvi2clr.config.kinds import Count, Positive, Share
from mmvi2clr.datasets.clip_plans import ClipSpec, Stills
from mmvi2clr.models.backbones.outputs import pool, trial_run
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.motion import motion_weights

DEFAULT_POOLING = {'type': 'MotionPooling', 'fps': FPS}
"""For a public image encoder that is used as it is."""

Views = Mapping[str, Tensor]
"""Fixed views of B videos by name, each as uint8 B × clips × T × H × W × 3."""


class FrameFeatures(NamedTuple):
    """What an image backbone gives for F frames of each of B videos.

    Attributes:
        pooled: B × F × C, the backbone's own summary of each frame.
        maps: B × F × C' × h × w, its patch tokens or its last convolutional map.
    """

    pooled: Tensor
    maps: Tensor


class Pooling(nn.Module):
    """The base of `model.pooling`. A subclass has `forward`, and may ask for more `views`.

    Args:
        fps: The rate at which its views count frames. None counts the file's own.
    """

    @checked
    def __init__(self, fps: Positive | None = None) -> None:
        super().__init__()
        self.fps = fps

    def views(self, stills: Stills, decoder: str) -> dict[str, ClipSpec]:
        """What to decode for a frozen stream. The backbone sees the middles of the 'stills'."""
        return {'stills': stills.as_clips(decoder).at_rate(self.fps)}

    def forward(self, features: FrameFeatures, views: Views) -> Tensor:
        """B × D. An encoder without `stills` gives each clip's middle frame, and no `views`."""
        raise NotImplementedError


@MODELS.register_module()
class MeanPooling(Pooling):
    """The mean over the frames of the backbone's own summary."""

    def forward(self, features: FrameFeatures, views: Views) -> Tensor:
        return features.pooled.mean(1)


@MODELS.register_module()
class MotionPooling(Pooling):
    """Weights each still's patches by how much they move. Nothing is trained.

    A still is the whole frame, squeezed to a square. It is compared with a frame before it and one
    after it, less the camera's pan. Where nothing moves, the feature is that of `MeanPooling`. For
    a video model each still is a clip, whose motion is averaged over its frames.

    Args:
        share: How much of the feature comes from what moves. The rest is the backbone's own
            summary of the frame, by which a still picture finds its video.
        frame_interval: How many frames lie between a still and each of its two neighbours.
        fps: The rate at which those frames are counted. None counts the file's own.
    """

    @checked
    def __init__(
        self, share: Share = 0.8, frame_interval: Count = 2, fps: Positive | None = None
    ) -> None:
        super().__init__(fps)
        self.share = share
        self.frame_interval = frame_interval

    def views(self, stills: Stills, decoder: str) -> dict[str, ClipSpec]:
        spec = replace(stills.as_clips(decoder), squeeze=True)
        if not stills.clip:
            spec = replace(spec, clip_len=3, frame_interval=self.frame_interval)
        elif spec.clip_len < 3:
            raise InputError('MotionPooling needs model.stills.clip.clip_len of 3 or more.')
        return {'stills': spec.at_rate(self.fps)}

    def forward(self, features: FrameFeatures, views: Views) -> Tensor:
        if 'stills' not in views:
            raise InputError(
                'MotionPooling needs a frozen image encoder with model.stills. For one that '
                "learns, set model.pooling=dict(_delete_=True, type='MeanPooling')."
            )
        summary, maps = features
        stills = views['stills']
        starts = range(int(stills.shape[2]) - 2)
        weights = torch.stack([motion_weights(stills[:, :, t : t + 3]) for t in starts]).mean(0)
        strength = weights.sum((2, 3))[:, :, None]
        weights = interpolate(weights, maps.shape[3:], mode='bilinear') + 1e-9
        weights = weights / weights.sum((2, 3), keepdim=True)
        moving = (maps * weights[:, :, None]).sum((3, 4))

        # A ViT's summary is its class token beside its mean patch, and each is drawn to `moving`.
        copies, remainder = divmod(int(summary.shape[2]), int(moving.shape[2]))
        if remainder:  # a head has changed the width, so the map's own mean stands in
            summary = maps.mean((3, 4))
        else:
            moving = moving.repeat(1, 1, copies)
        return (summary + self.share * strength * (moving - summary)).mean(1)


def frame_features(backbone: nn.Module, inputs: Tensor, per_video: int) -> FrameFeatures:
    """Runs the backbone on N normalised frames or clips, `per_video` from each video."""
    if hasattr(backbone, 'pooled_and_maps'):
        pooled, maps = backbone.pooled_and_maps(inputs)  # type: ignore[operator]
    else:
        maps = backbone(inputs)
        pooled = pool(maps)
        if inputs.dim() == 4 and not isinstance(maps, Tensor):  # MMPreTrain's stages
            maps = maps[-1]
    if not isinstance(maps, Tensor) or maps.dim() < 4:  # it does not say where it saw what
        maps = pooled[:, :, None, None]
    elif maps.dim() == 5:
        maps = maps.mean(2)
    return FrameFeatures(
        pooled.reshape(-1, per_video, *pooled.shape[1:]),
        maps.reshape(-1, per_video, *maps.shape[1:]),
    )


def encode_stills(
    backbone: nn.Module,
    pooling: Pooling,
    stills: Stills,
    normalize: Callable[[Tensor], Tensor],
    views: Views,
) -> Tensor:
    """B × D for the videos of `views`. `normalize` takes frames of N × 3 × H × W in 0..255."""
    pixels = views['stills']
    if not stills.clip:
        pixels = pixels[:, :, pixels.shape[2] // 2]
    inputs = normalize(pixels.flatten(0, -4).permute(0, 3, 1, 2).float())
    if stills.clip:
        inputs = inputs.reshape(-1, pixels.shape[2], *inputs.shape[1:]).transpose(1, 2)
    return pooling(frame_features(backbone, inputs, pixels.shape[1]), views)


def pooled_width(backbone: nn.Module, pooling: Pooling, stills: Stills | None, size: int) -> int:
    """The D of the image stream's features. Without `stills`, it sees frames of `size`."""
    if stills is None:
        with trial_run(backbone, (size, size)):
            return pooling(frame_features(backbone, torch.zeros(1, 3, size, size), 1), {}).shape[1]
    specs = pooling.views(stills, 'pyav')
    views = {name: torch.zeros(1, *spec.shape, dtype=torch.uint8) for name, spec in specs.items()}
    frames = [specs['stills'].clip_len] if stills.clip else []
    with trial_run(backbone, (*frames, stills.size, stills.size)):
        return encode_stills(backbone, pooling, stills, nn.Identity(), views).shape[1]
