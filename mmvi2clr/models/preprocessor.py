from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.models import augmentation


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Moves uint8 clips to the device, augments them when training, and normalises them.

    `jitter` is the strength of brightness, contrast, saturation and hue. `background`, which
    `MotionViewHook` sets, runs from 0 (the motion view) to 1 (the plain clip). It and `swap_prob`
    reach the video encoder only: the image encoder gets the middle frame from before them.
    """

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        jitter: Sequence[float] = (0.4, 0.4, 0.4, 0.1),
        jitter_prob: float = 0.8,
        grey_prob: float = 0.2,
        blur_prob: float = 0.0,
        blur_sigma: Sequence[float] = (0.1, 2.0),
        flip_prob: float = 0.5,
        swap_prob: float = 0.0,
    ) -> None:
        super().__init__(non_blocking=True)
        self.register_buffer('mean', torch.tensor(mean).float().view(3, 1, 1, 1), False)
        self.register_buffer('std', torch.tensor(std).float().view(3, 1, 1, 1), False)
        self.register_buffer('color_basis', augmentation.color_basis(), False)
        self.jitter, self.jitter_prob, self.grey_prob = jitter, jitter_prob, grey_prob
        self.blur_prob, self.blur_sigma = blur_prob, blur_sigma
        self.flip_prob = flip_prob
        self.swap_prob = swap_prob
        # Saved, so that a checkpoint from mid-run embeds the kind of clip that it was trained on.
        self.register_buffer('background', torch.ones(()))

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Tensor]:
        """Takes `inputs` of B × V × T × H × W × 3 (V clips a video), `index` and `readable`.

        Returns `clips` (BV × 3 × T × H × W), `frames` (BV × 3 × H × W), `index` and `readable`.
        """
        inputs, index, readable = self.cast_data([data['inputs'], data['index'], data['readable']])
        if any(data['error']):
            # Blank clips would distort BatchNorm. The stand-ins' outputs are masked everywhere.
            rows = torch.arange(len(inputs), device=inputs.device)
            inputs = inputs[rows.where(readable, readable.int().argmax())]
        with torch.autocast(inputs.device.type, enabled=False):
            clips = inputs.flatten(0, 1).permute(0, 4, 1, 2, 3).contiguous()
            clips = self._augment(clips) if training else clips.float()
            clips = torch.addcmul(-self.mean / self.std, clips, 1 / self.std)
            frames = clips[:, :, clips.shape[2] // 2].contiguous()
            swapped = augmentation.chance(clips, self.swap_prob) if training else None
            clips = augmentation.motion_view(clips, self.background, swapped)
        return {'clips': clips, 'frames': frames, 'index': index, 'readable': readable}

    def _augment(self, clips: Tensor) -> Tensor:
        clips = augmentation.flip(clips, self.flip_prob).float()
        clips = augmentation.jitter_colors(
            clips, self.color_basis, self.jitter, self.jitter_prob, self.grey_prob
        )
        if self.blur_prob:
            clips = augmentation.blur(clips, self.blur_prob, self.blur_sigma)
        return clips
