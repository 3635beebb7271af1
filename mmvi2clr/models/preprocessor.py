import math
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.utils.data import default_collate

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Positive, Share
from mmvi2clr.models.augmentation import (
    ClipBlur,
    ClipColorJitter,
    ClipFlip,
    Jitter,
    chance,
    motion_view,
)

Mean = tuple[float, float, float]
Deviation = tuple[Positive, Positive, Positive]


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Moves uint8 clips to the device, augments them when training, and normalises them.

    Its buffer `background`, which `MotionViewHook` sets, runs from 0 (only what moves) to 1 (the
    plain clip). That and `swap_prob` reach the video encoder only.

    Args:
        mean: Of red, green and blue, from 0 to 255.
        std: Their standard deviations.
        jitter: The greatest change of brightness, contrast, saturation and hue.
        jitter_prob: The share of the clips that are jittered.
        grey_prob: The share that is made grey.
        blur_prob: The share that is blurred.
        blur_sigma: The least and the greatest blur, in pixels.
        flip_prob: The share that is mirrored.
        swap_prob: The share that shows its motion over another video's background.
        augmentations: Modules on B × 3 × T × H × W floats from 0 to 255, which replace the
            mirroring, the jitter, the greying and the blur.
        image_mean: For the image encoder, if it is not `mean`. Published weights set it.
        image_std: The same for `std`.
        resize: Whether training clips are resized and converted to RGB here, so that the loader's
            workers only decode. None does so on a GPU. On a CPU the workers are faster at it.
    """

    @checked
    def __init__(
        self,
        mean: Mean = (123.675, 116.28, 103.53),
        std: Deviation = (58.395, 57.12, 57.375),
        jitter: Jitter = (0.4, 0.4, 0.4, 0.1),
        jitter_prob: Share = 0.8,
        grey_prob: Share = 0.2,
        blur_prob: Share = 0.0,
        blur_sigma: tuple[Positive, Positive] = (0.1, 2.0),
        flip_prob: Share = 0.5,
        swap_prob: Share = 0.0,
        augmentations: list[dict] | None = None,
        image_mean: Mean | None = None,
        image_std: Deviation | None = None,
        resize: bool | None = None,
    ) -> None:
        super().__init__(non_blocking=True)
        norms = {
            'mean': mean,
            'std': std,
            'image_mean': image_mean or mean,
            'image_std': image_std or std,
        }
        for name, values in norms.items():
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1, 1), persistent=False)
        self.flip: nn.Module
        if augmentations is None:
            self.flip = ClipFlip(flip_prob)
            self.augment = nn.Sequential()
            if jitter_prob or grey_prob:
                self.augment.append(ClipColorJitter(jitter, jitter_prob, grey_prob))
            if blur_prob:
                self.augment.append(ClipBlur(blur_prob, blur_sigma))
        else:
            self.flip = nn.Identity()
            self.augment = nn.Sequential(*map(MODELS.build, augmentations))
        self.swap_prob = swap_prob
        self.resize = resize
        # Saved, so that a checkpoint from mid-run embeds the kind of clip that it was trained on.
        self.register_buffer('background', torch.ones(()))

    @property
    def takes_planes(self) -> bool:
        """Whether the loader should leave the resizing to this. A subclass may read `inputs`."""
        if self.resize is None:
            return self.mean.is_cuda and type(self) is ClipPreprocessor
        return self.resize

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Tensor]:
        """From a data set's batch of B videos, with V clips of each, to the model's arguments.

        Args:
            data: `inputs` of B × V × T × H × W × 3, `index`, `readable` and `error`. With a frozen
                image stream, also its `image_features` of B × C. The fields of `PackedCrops` may
                take the place of `inputs`.
            training: Whether to augment.

        Returns:
            `clips` of BV × 3 × T × H × W, `index` and `readable`. Either the middle `frames`,
            BV × 3 × H × W, or `image_features`, BV × C. When training, `scene_free` of BV.
        """
        batch = self._on_device(data, 'index', 'readable')
        given = self._on_device(data, 'inputs', 'image_features')
        readable = batch['readable']
        if 'planes' in data:
            packed = self._on_device(data, 'planes', 'to_rgb')
            given['inputs'] = unpack_crops(**packed, shapes=_stacked(data['shapes']))
        if any(data['error']):
            # Blank clips would distort BatchNorm. The stand-ins' outputs are masked everywhere.
            rows = torch.arange(len(readable), device=readable.device)
            rows = rows.where(readable, readable.int().argmax())
            given = {name: tensor[rows] for name, tensor in given.items()}

        clips_per_video = given['inputs'].shape[1]
        with torch.autocast(readable.device.type, enabled=False):
            clips = given['inputs'].flatten(0, 1).permute(0, 4, 1, 2, 3).contiguous()
            # Mirroring is cheaper on bytes.
            clips = self.augment(self.flip(clips).float()) if training else clips.float()
            if 'image_features' in given:
                features = given['image_features']
                batch['image_features'] = features.repeat_interleave(clips_per_video, 0)
            else:
                batch['frames'] = self.for_image_encoder(clips[:, :, clips.shape[2] // 2])
            clips = torch.addcmul(-self.mean / self.std, clips, 1 / self.std)
            swapped = chance(clips, self.swap_prob) if training else None
            batch['clips'] = motion_view(clips, self.background, swapped, clips_per_video)
        if swapped is not None:
            batch['scene_free'] = swapped | (self.background == 0) | (self.swap_prob == 0)
        return batch

    def for_image_encoder(self, frames: Tensor) -> Tensor:
        """Normalises B × 3 × H × W in 0..255."""
        mean = self.image_mean[..., 0]
        std = self.image_std[..., 0]
        return torch.addcmul(-mean / std, frames, 1 / std).contiguous()

    def _on_device(self, data: dict[str, Any], *names: str) -> dict[str, Tensor]:
        return self.cast_data({name: _stacked(data[name]) for name in names if name in data})


def unpack_crops(planes: Tensor, shapes: Tensor, to_rgb: Tensor) -> Tensor:
    """B × V × T × H × W × 3 floats in 0..255, from B `PackedCrops`. `shapes` stays on the CPU."""
    side = math.isqrt(planes.shape[3] // 3)
    squares = []
    for rows, clip_shapes in zip(planes.flatten(0, 1), shapes.flatten(0, 1).tolist(), strict=True):
        for height, width in clip_shapes:
            plane = rows[:, : height * width].reshape(1, -1, height, width).float()
            squares.append(interpolate(plane, (side, side), mode='bilinear', antialias=True))
            rows = rows[:, height * width :]
    stored = torch.cat(squares).view(*planes.shape[:2], 3, -1, side, side)
    # Not a matrix product, which mixed precision would round.
    *columns, rgb = to_rgb.transpose(2, 3)[..., None, None].unbind(4)
    for column, plane in zip(columns, stored.split(1, 2), strict=True):
        rgb = torch.addcmul(rgb, column, plane)
    return rgb.clamp_(0, 255).movedim(2, 5)


def _stacked(values: Tensor | list) -> Tensor:
    """MMEngine's default `collate_fn` leaves lists."""
    return default_collate(values) if isinstance(values, list) else values
