from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.utils.data import default_collate

from mmvi2clr.config.kinds import Share
from mmvi2clr.models.augmentation import ClipBlur, ClipColorJitter, ClipFlip, chance, motion_view


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Moves uint8 clips to the device, augments them when training, and normalises them.

    `jitter` is of brightness, contrast, saturation and hue. `augmentations`, if given, replace the
    flip, the jitter and the blur. `background`, which `MotionViewHook` sets, runs from 0 (the
    motion view) to 1 (the plain clip). It and `swap_prob` reach the video encoder only.
    """

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        jitter: Sequence[float] = (0.4, 0.4, 0.4, 0.1),
        jitter_prob: Share = 0.8,
        grey_prob: Share = 0.2,
        blur_prob: Share = 0.0,
        blur_sigma: Sequence[float] = (0.1, 2.0),
        flip_prob: Share = 0.5,
        swap_prob: Share = 0.0,
        augmentations: Sequence[dict] | None = None,
        image_mean: Sequence[float] | None = None,
        image_std: Sequence[float] | None = None,
    ) -> None:
        super().__init__(non_blocking=True)
        norms = {'mean': mean, 'std': std}
        norms |= {'image_mean': image_mean or mean, 'image_std': image_std or std}
        for name, values in norms.items():
            self.register_buffer(name, torch.tensor(values).float().view(3, 1, 1, 1), False)
        steps = [MODELS.build(step) for step in augmentations or ()]
        if augmentations is None:
            steps += [ClipColorJitter(jitter, jitter_prob, grey_prob)]
            steps += [ClipBlur(blur_prob, blur_sigma)] * bool(blur_prob)
        self.flip = ClipFlip(flip_prob) if augmentations is None else nn.Identity()
        self.augment = nn.Sequential(*steps)
        self.swap_prob = swap_prob
        # Saved, so that a checkpoint from mid-run embeds the kind of clip that it was trained on.
        self.register_buffer('background', torch.ones(()))

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Tensor]:
        """Takes `inputs` of B × V × T × H × W × 3 (V clips a video), `index` and `readable`. For
        the image encoder it may also get `frames` (with T = 1), or the finished `image_features`.

        Returns `clips` (BV × 3 × T × H × W), `index`, `readable`, either `frames` (BV × 3 × H × W)
        or `image_features` (BV × C), and when training `scene_free` (BV).
        """
        names = [name for name in ('inputs', 'frames', 'image_features') if name in data]
        given = self.cast_data({name: _stacked(data[name]) for name in names})
        batch = self.cast_data({name: _stacked(data[name]) for name in ('index', 'readable')})
        readable, views = batch['readable'], given['inputs'].shape[1]
        if any(data['error']):
            # Blank clips would distort BatchNorm. The stand-ins' outputs are masked everywhere.
            rows = torch.arange(len(readable), device=readable.device)
            rows = rows.where(readable, readable.int().argmax())
            given = {name: tensor[rows] for name, tensor in given.items()}
        with torch.autocast(readable.device.type, enabled=False):
            clips = self._pixels(given['inputs'], training)
            if 'image_features' in given:
                batch['image_features'] = given['image_features'].repeat_interleave(views, 0)
            else:
                shown = self._pixels(given['frames'], training) if 'frames' in given else clips
                batch['frames'] = self.for_image_encoder(shown[:, :, shown.shape[2] // 2])
            clips = torch.addcmul(-self.mean / self.std, clips, 1 / self.std)
            swapped = chance(clips, self.swap_prob) if training else None
            batch['clips'] = motion_view(clips, self.background, swapped, views)
        if swapped is not None:
            batch['scene_free'] = swapped | (self.background == 0) | (self.swap_prob == 0)
        return batch

    def for_image_encoder(self, frames: Tensor) -> Tensor:
        """Normalises B × 3 × H × W in 0..255."""
        mean, std = self.image_mean[..., 0], self.image_std[..., 0]
        return torch.addcmul(-mean / std, frames, 1 / std).contiguous()

    def _pixels(self, inputs: Tensor, training: bool) -> Tensor:
        clips = inputs.flatten(0, 1).permute(0, 4, 1, 2, 3).contiguous()
        # Flipping is cheaper on bytes.
        return self.augment(self.flip(clips).float()) if training else clips.float()


def _stacked(values: Tensor | list) -> Tensor:
    """MMEngine's default `collate_fn` leaves lists."""
    return default_collate(values) if isinstance(values, list) else values
