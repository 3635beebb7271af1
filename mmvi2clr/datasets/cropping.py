"""Cropping a decoded frame, and resizing the crop to a clip's square or packing it as it is."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mmvi2clr.datasets.clip_plans import Clip, ClipSpec, Crop, plan_clips
from mmvi2clr.video.base import Planes, Size
from mmvi2clr.video.child import reply_array

# Up to this reduction, bilinear sampling still takes in every pixel.
_BILINEAR_LIMIT = 1.5
_ALREADY_RGB = np.eye(3, 4)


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


def crop_frame(frame: Planes | np.ndarray, crop: Crop, out: np.ndarray) -> None:
    """`crop_rgb`, also from planes. Of those, only the small square's colours are converted."""
    import cv2

    if not isinstance(frame, Planes):
        return crop_rgb(frame, crop, out)
    squares = [_resized_plane(_inside(plane, crop), len(out)) for plane in frame.planes]
    cv2.transform(cv2.merge(squares), frame.to_rgb, out)


class PackedCrops(NamedTuple):
    """V clips of T frames that are cropped, but neither resized nor converted to RGB.

    They take the bytes that the finished clips would, whatever the video's size.
    """

    planes: np.ndarray
    """V × T × 3 · size²: each frame's three planes, one after the other, and then unused bytes."""
    shapes: np.ndarray
    """V × 3 × 2: the height and width of each clip's planes."""
    to_rgb: np.ndarray
    """V × T × 3 × 4: each frame's matrix from its planes to RGB."""


class CropPacker:
    """Fills the `PackedCrops` of one video. What would not fit is first resized to the square."""

    def __init__(self, spec: ClipSpec) -> None:
        self._side = spec.size
        self._slots: dict[int, list[np.ndarray]] = {}
        clips = spec.num_clips, spec.clip_len
        self.packed = PackedCrops(
            planes=reply_array((*clips, 3 * spec.size**2)),
            shapes=np.ones((spec.num_clips, 3, 2), np.int64),
            to_rgb=np.zeros((*clips, 3, 4), np.float32),
        )

    def add(self, frame: Planes | np.ndarray, crop: Crop, clip: int, step: int) -> None:
        import cv2

        if isinstance(frame, Planes):
            planes = [_inside(plane, crop) for plane in frame.planes]
            self.packed.to_rgb[clip, step] = frame.to_rgb
        else:
            square = np.empty((self._side, self._side, 3), np.uint8)
            crop_rgb(frame, crop, square)
            planes = list(cv2.split(square))
            self.packed.to_rgb[clip, step] = _ALREADY_RGB
        if clip not in self._slots:
            self._slots[clip] = self._lay_out(clip, planes)
        for plane, slot in zip(planes, self._slots[clip], strict=True):
            if plane.shape != slot.shape[1:]:
                plane = _resized_plane(plane, self._side)
            if plane.shape != slot.shape[1:]:  # The video changes its size within the clip.
                plane = cv2.resize(plane, slot.shape[:0:-1], interpolation=cv2.INTER_AREA)
            slot[step] = plane

    def _lay_out(self, clip: int, planes: list[np.ndarray]) -> list[np.ndarray]:
        """A T × height × width view of the clip's bytes for each plane."""
        rows = self.packed.planes[clip]
        shapes = self.packed.shapes[clip]
        shapes[:] = [plane.shape for plane in planes]
        if shapes.prod(1).sum() > rows.shape[1]:
            shapes[shapes.prod(1) > self._side**2] = self._side
        parts = np.split(rows, shapes.prod(1).cumsum(), axis=1)
        return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=False)]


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
    return pixels[_region(crop, *pixels.shape[:2])]


@lru_cache(64)
def _region(crop: Crop, height: int, width: int) -> tuple[slice, slice]:
    """The rows and columns of a crop. Every way of making a clip takes them from here."""
    return _span(crop.top, crop.height, height), _span(crop.left, crop.width, width)


def _span(start: float, share: float, pixels: int) -> slice:
    count = max(1, round(share * pixels))
    first = min(round(start * pixels), pixels - count)
    return slice(first, first + count)
