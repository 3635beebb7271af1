"""Videos that are arrays of frames, as from a camera."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from mmvi2clr.utils.errors import InputError

Frames = np.ndarray | Sequence[np.ndarray]
"""One video as uint8 RGB of T × H × W × 3 or as a list of its frames, or a list of videos."""


def is_frames(value: Any) -> TypeGuard[Frames]:
    """Whether `value` is pixels, and not paths. A tensor counts too."""
    if isinstance(value, list | tuple):
        return bool(value) and is_frames(value[0])
    return getattr(value, 'ndim', 0) > 1 and not hasattr(value, 'columns')


def named_videos(frames: Frames) -> dict[str, np.ndarray]:
    """Each video as T × H × W × 3, under the name that its row gets: frames_0, frames_1 and on."""
    first: Any = frames[0] if len(frames) else None
    is_several = isinstance(first, list | tuple) or np.ndim(first) == 4
    videos = {}
    for number, video in enumerate(frames if is_several else [frames]):
        if len({np.shape(frame) for frame in video}) > 1:
            raise InputError("A video's frames differ in size. Resize them to one.")
        pixels = np.ascontiguousarray(video)
        if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[3] != 3 or not pixels.size:
            raise InputError(
                f'The frames are {pixels.dtype} of shape {pixels.shape}. Give uint8 RGB of '
                'frames × height × width × 3.'
            )
        videos[f'frames_{number}'] = pixels
    return videos
