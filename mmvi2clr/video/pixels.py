"""From a decoded frame to the pixels that a player shows on an ordinary screen."""

from functools import cache
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mmvi2clr.video.base import BadFile, Planes, Size, check_size

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
# Red's and blue's shares of luma in BT.709, where none is stated, and in the two BT.601.
ORDINARY_MATRICES = {1: (0.2126, 0.0722), **dict.fromkeys((2, 5, 6), (0.299, 0.114))}
_FULL_RANGE = 2
_BT2020 = 9
_WHITE_NITS = 203  # ITU-R BT.2408's reference white
_KNEE = 0.75
_BT2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_STEPS = 4096  # of the tone curve, up to four times white


def layout_of(frame: av.VideoFrame) -> np.ndarray:
    """The width and height as stored, and the display matrix's a, b, c and d."""
    check_size(frame.width, frame.height)
    matrix: Any = frame.side_data.get('DISPLAYMATRIX')
    turn = (1, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
    return np.array([frame.width, frame.height, *turn], np.int64)


class Converter:
    """Turns a stream's frames upright, scales them, and maps HDR to SDR."""

    def __init__(self, layout: np.ndarray, pixel_aspect: float) -> None:
        width, height, a, b, c, d = layout.tolist()
        self._sideways = abs(b) > abs(a)
        across, down = (c, b) if self._sideways else (a, d)
        self._flips = np.s_[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
        self._is_upright = not self._sideways and min(across, down) > 0
        shown_width = max(1, round(width * pixel_aspect))
        check_size(shown_width, height)
        self.stored_size = self._turned((width, height))
        self.size = self._turned((shown_width, height))
        self._reformatter = VideoReformatter()

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._sideways else size

    def __call__(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        is_hdr = frame.color_trc in (PQ, HLG)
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
        return (pixels.swapaxes(0, 1) if self._sideways else pixels)[self._flips]

    def planes(self, frame: av.VideoFrame) -> Planes | None:
        is_simple = frame.format.name in ('yuv420p', 'yuvj420p') and frame.color_trc not in (
            PQ,
            HLG,
        )
        if not (is_simple and self._is_upright and frame.colorspace in ORDINARY_MATRICES):
            return None
        planes = [
            np.ndarray((each.height, each.width), np.uint8, each, strides=(each.line_size, 1))
            for each in cast(Any, frame.planes)
        ]
        is_full = frame.color_range == _FULL_RANGE or frame.format.name == 'yuvj420p'
        return Planes(planes, _to_rgb(frame.colorspace, is_full))


@cache
def _to_rgb(matrix: int, is_full_range: bool) -> np.ndarray:
    red, blue = ORDINARY_MATRICES[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.stack(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    scales, black = (np.ones(3), 0) if is_full_range else (255 / np.array([219, 224, 224]), 16)
    linear = np.linalg.inv(from_rgb) * scales
    return np.column_stack([linear, -linear @ [black, 128, 128]]).astype(np.float32)


@cache
def _light_curve(transfer: int) -> np.ndarray:
    """From each 16-bit level to light, with reference white at 1 (ITU-R BT.2100)."""
    level = np.linspace(0, 1, 1 << 16)
    if transfer == PQ:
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
