"""From a decoded frame to the pixels that a player shows on an ordinary screen."""

from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mmvi2clr.video.base import BadFile, Planes, Size, check_size
from mmvi2clr.video.contrast import Range, stretch_to_8_bits

# Transfers, primaries and matrices have their numbers from ITU-T H.273.
_UNSPECIFIED = 2
_PQ = 16
_HLG = 18
_BT2020 = 9
_BT709_LUMA = (0.2126, 0.0722)  # red's and blue's shares
_BT601_LUMA = (0.299, 0.114)
_ORDINARY_MATRICES = {1: _BT709_LUMA, 2: _BT601_LUMA, 5: _BT601_LUMA, 6: _BT601_LUMA}
_FULL_RANGE = 2
_WHITE_NITS = 203  # ITU-R BT.2408's reference white
_KNEE = 0.75
_BT2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_STEPS = 4096  # of the tone curve, up to four times white
_MOST_DISPLAY_BITS = 10


def layout_of(frame: av.VideoFrame) -> np.ndarray:
    """The width and height as stored, and the display matrix's a, b, c and d."""
    check_size(frame.width, frame.height)
    matrix: Any = frame.side_data.get('DISPLAYMATRIX')
    turn = (1, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
    return np.array([frame.width, frame.height, *turn], np.int64)


def has_ordinary_colours(source: Any) -> bool:
    """Whether a frame or a decoder is SDR, in BT.601 or BT.709."""
    return source.color_trc not in (_PQ, _HLG) and source.colorspace in _ORDINARY_MATRICES


def is_deep_grey(pixel_format: Any) -> bool:
    """Whether it holds a sensor's readings, as of a thermal camera, and not a finished picture."""
    if pixel_format is None or not pixel_format.name.startswith('gray'):
        return False
    return pixel_format.components[0].bits > _MOST_DISPLAY_BITS


def deep_grey_values(frame: av.VideoFrame) -> np.ndarray:
    """H x W values as they are stored."""
    kind = 'f' if frame.format.name.startswith('grayf') else 'u'
    order = '>' if frame.format.is_big_endian else '<'
    value_bytes = 2 if frame.format.components[0].bits <= 16 else 4
    return _plane_values(frame.planes[0], np.dtype(f'{order}{kind}{value_bytes}'))


class Converter:
    """Turns a stream's frames upright, scales them, and maps HDR and deep grey to 8 bits."""

    def __init__(self, layout: np.ndarray, pixel_aspect: float) -> None:
        width, height, a, b, c, d = layout.tolist()
        self._is_sideways = abs(b) > abs(a)
        across, down = (c, b) if self._is_sideways else (a, d)
        self._column_step = -1 if across < 0 else 1
        self._row_step = -1 if down < 0 else 1
        self.is_upright = not self._is_sideways and across > 0 and down > 0
        shown_width = max(1, round(width * pixel_aspect))
        check_size(shown_width, height)
        self.stored_size = self._turned((width, height))
        self.size = self._turned((shown_width, height))
        self.grey_range: Range | None = None
        self._reformatter = VideoReformatter()

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._is_sideways else size

    def to_rgb(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        if self.grey_range is not None and is_deep_grey(frame.format):
            grey = stretch_to_8_bits(deep_grey_values(frame), self.grey_range)
            frame = av.VideoFrame.from_ndarray(grey, 'gray')
        is_hdr = frame.color_trc in (_PQ, _HLG)
        if not is_hdr:  # These change no pixel, but PyAV 17's scaler refuses some of their values.
            frame.color_trc = frame.color_primaries = _UNSPECIFIED
        try:
            pixels: Any = self._reformatter.reformat(
                frame, *self._turned(size), 'rgb48le' if is_hdr else 'rgb24', threads=1
            ).to_ndarray()
        except (av.FFmpegError, ValueError) as error:
            raise BadFile(
                f"FFmpeg's scaler cannot turn its colours ({frame.format.name}, matrix "
                f'{frame.colorspace}) into RGB; convert it to BT.709'
            ) from error
        if is_hdr:
            light = _light_curve(frame.color_trc)[pixels]
            if frame.color_primaries == _BT2020:
                light = cv2.transform(light, _BT2020_TO_709)
            pixels = _tone_curve()[(light * (_STEPS / 4)).clip(0, _STEPS - 1).astype(np.int16)]
        if self._is_sideways:
            pixels = pixels.swapaxes(0, 1)
        return pixels[:: self._row_step, :: self._column_step]

    def planes(self, frame: av.VideoFrame) -> Planes | None:
        """The frame's Y, U and V, if one matrix is all that it takes to show them."""
        name = frame.format.name
        if not (
            name in ('yuv420p', 'yuvj420p') and self.is_upright and has_ordinary_colours(frame)
        ):
            return None
        planes = [_plane_values(plane, np.uint8) for plane in frame.planes]
        is_full_range = frame.color_range == _FULL_RANGE or name == 'yuvj420p'
        return Planes(planes, _yuv_to_rgb(frame.colorspace, is_full_range))


def _plane_values(plane: Any, dtype: Any) -> np.ndarray:
    """An H x W view of the plane, without the padding of its rows."""
    strides = (plane.line_size, np.dtype(dtype).itemsize)
    return np.ndarray((plane.height, plane.width), dtype, plane, strides=strides)


@cache
def _yuv_to_rgb(matrix: int, is_full_range: bool) -> np.ndarray:
    red, blue = _ORDINARY_MATRICES[matrix]
    y = np.array([red, 1 - red - blue, blue])
    u = ([0, 0, 1] - y) / (2 - 2 * blue)
    v = ([1, 0, 0] - y) / (2 - 2 * red)
    linear = np.linalg.inv(np.stack([y, u, v]))
    black = 0
    if not is_full_range:  # Y runs from 16 to 235, and U and V from 16 to 240.
        linear *= 255 / np.array([219, 224, 224])
        black = 16
    return np.column_stack([linear, -linear @ [black, 128, 128]]).astype(np.float32)


@cache
def _light_curve(transfer: int) -> np.ndarray:
    """From each 16-bit level to light, with reference white at 1 (ITU-R BT.2100)."""
    level = np.linspace(0, 1, 1 << 16)
    if transfer == _PQ:
        root = level ** (1 / 78.84375)
        nits = 1e4 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593018)
    else:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1e3 * np.where(level <= 0.5, level**2 / 3, bright) ** 1.2
    return (nits / _WHITE_NITS).astype(np.float32)


@cache
def _tone_curve() -> np.ndarray:
    """Light is kept up to the knee, and highlights roll off above it."""
    light = np.arange(_STEPS) * 4 / _STEPS
    rolled = 1 - (1 - _KNEE) * np.exp((_KNEE - light) / (1 - _KNEE))
    return (255 * np.where(light < _KNEE, light, rolled) ** (1 / 2.4)).round().astype(np.uint8)
