"""Pictures of where motion pooling makes the image encoder look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate

from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.report.previews import TIMEOUT, strip
from mmvi2clr.utils.motion import motion_weights

_STILLS = ClipSpec(clip_len=3, frame_interval=2, size=168, num_clips=3, squeeze=True)
_DARKEST = 0.35


def focus_pictures(root: str, names: Sequence[str]) -> list[dict[str, Any]]:
    """For each readable video, its `name`, and its `stills` darkened where they count less."""
    reader = ClipReader(_STILLS, TIMEOUT)
    pictures = []
    for name in names:
        stills = reader.read(root + name, None)
        weights = motion_weights(torch.from_numpy(stills)[None])[0]
        # A map's sum says how much it counts. With no motion, all of the still counts alike.
        strength = weights.sum((1, 2), keepdim=True)
        relative = (weights / weights.amax((1, 2), keepdim=True).clamp(min=1e-9)).sqrt()
        light = 1 - strength * (1 - _DARKEST) * (1 - relative)
        light = interpolate(light[:, None], _STILLS.size, mode='bilinear')[:, 0, :, :, None]
        shaded = (stills[:, 1] * light.numpy()).astype(np.uint8)
        pictures.append({'name': name, 'stills': [strip(each[None]) for each in shaded]})
    return pictures
