"""Cropping a decoded frame, and resizing the crop to a clip's square."""

import math
from collections.abc import Sequence

import numpy as np

from mmvi2clr.datasets.clip_plans import Clip, ClipSpec, Crop, plan_clips
from mmvi2clr.video.base import Planes, Size

# Up to this reduction, bilinear sampling still takes in every pixel.
_BILINEAR_LIMIT = 1.5


def clips_of(frames: np.ndarray, spec: ClipSpec) -> np.ndarray:
    """The fixed views of T x H x W x 3 uint8 frames in memory, in the shape `spec.shape`."""
    length, height, width, _ = frames.shape
    return crop_clips(frames, plan_clips(spec, length, (width, height), None), spec)


def crop_clips(frames: np.ndarray, clips: Sequence[Clip], spec: ClipSpec) -> np.ndarray:
    out = np.empty(spec.shape, np.uint8)
    for clip, targets in zip(clips, out, strict=True):
        for index, target in zip(clip.frames, targets, strict=True):
            crop_rgb(frames[index], clip.crop, target)
    return out


def decoding_size(size: Size, clips: Sequence[Clip], side: int) -> Size:
    """The frame size at which the smallest crop comes out `side` pixels square."""
    width = round(side / min(clip.crop.width for clip in clips))
    height = round(side / min(clip.crop.height for clip in clips))
    if size[0] * size[1] <= 4 * width * height:
        return size  # FFmpeg converts colours much faster when it need not scale too.
    return min(width, size[0]), min(height, size[1])


def crop_rgb(frame: np.ndarray, crop: Crop, out: np.ndarray) -> None:
    """Writes that crop of an H x W x 3 frame into the square `out`."""
    import cv2

    pixels = _inside(frame, crop)
    side = len(out)
    reduction = max(pixels.shape[:2]) / side
    if reduction <= _BILINEAR_LIMIT:
        cv2.resize(pixels, (side, side), out)
    elif reduction <= 2:
        # OpenCV averages areas several times faster when the ratio is exactly two.
        doubled = cv2.resize(pixels, (2 * side, 2 * side))
        cv2.resize(doubled, (side, side), out, interpolation=cv2.INTER_AREA)
    else:
        cv2.resize(pixels, (side, side), out, interpolation=cv2.INTER_AREA)


def crop_yuv(frame: Planes, crop: Crop, out: np.ndarray) -> None:
    """`crop_rgb` from a frame's planes. Only the small square's colours have to be converted."""
    import cv2

    squares = [_resized_plane(_inside(plane, crop), len(out)) for plane in frame.planes]
    cv2.transform(cv2.merge(squares), frame.to_rgb, out)


def _resized_plane(plane: np.ndarray, side: int) -> np.ndarray:
    """Samples bilinearly to a power of two times `side`. OpenCV halves that exactly and quickly."""
    import cv2

    halvings = max(0, math.ceil(math.log2(max(plane.shape) / side / _BILINEAR_LIMIT)))
    size = side * 2**halvings
    square = cv2.resize(plane, (size, size))
    while size > side:
        size //= 2
        square = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
    return square


def _inside(pixels: np.ndarray, crop: Crop) -> np.ndarray:
    rows = _span(crop.top, crop.height, pixels.shape[0])
    columns = _span(crop.left, crop.width, pixels.shape[1])
    return pixels[rows, columns]


def _span(start: float, share: float, pixels: int) -> slice:
    count = max(1, round(share * pixels))
    first = min(round(start * pixels), pixels - count)
    return slice(first, first + count)
