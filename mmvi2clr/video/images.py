"""A folder of numbered frames, an animation or one still image, as a video."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mmvi2clr.utils.cache import cache_key
from mmvi2clr.video.base import (
    DEFAULT_FPS,
    IMAGE_EXTENSIONS,
    BadFile,
    Picture,
    Size,
    TimedVideo,
    check_size,
    extension,
)
from mmvi2clr.video.child import heartbeat

Series = dict[str, list[tuple[float, str]]]

_COUNTED = re.compile(r'(.*?)([0-9]+)([^0-9]*)\.\w+')
_TIMED = re.compile(r'(.*?)([0-9]+(?:\.[0-9]+)?)([^0-9]*)\.\w+')
_LONGEST_GAP = 5  # times the usual one, between frames that are named by their time
_FRAMES_FOR_SCALE = 32


def open_images(path: str) -> TimedVideo:
    if os.path.isdir(path):
        return ImageVideo(*_frame_files(path))
    return Animation(path) if is_animated(path) else ImageVideo([path])


def frame_series(names: Iterable[str], pattern: re.Pattern[str] = _TIMED) -> Series:
    """The numbered images among file names, by what surrounds the number."""
    series = defaultdict(list)
    for name in names:
        is_image = extension(name) in IMAGE_EXTENSIONS and not name.startswith('.')
        if is_image and (match := pattern.fullmatch(name)):
            series[f'{match[1]}*{match[3]}'].append((float(match[2]), name))
    return series


def is_animated(path: str) -> bool:
    try:
        with _opened(path) as image:
            return image.format != 'MPO' and getattr(image, 'is_animated', False)
    except BadFile:
        return False


def _frame_files(folder: str) -> tuple[list[str], np.ndarray | None]:
    """In order, and with their times if they are named by those."""
    names = os.listdir(folder)
    counted, timed = frame_series(names, _COUNTED), frame_series(names)
    has_fractions = any(number % 1 for each in timed.values() for number, _ in each)
    if len(counted) == len(timed):
        try:
            return [os.path.join(folder, name) for _, name in _one_series(counted, gap=1)], None
        except BadFile:
            if not has_fractions:
                raise
    frames = _one_series(timed, _LONGEST_GAP)
    times = np.array([number for number, _ in frames]) - frames[0][0]
    return [os.path.join(folder, name) for _, name in frames], times


def _one_series(series: Series, gap: float) -> list[tuple[float, str]]:
    if not series:
        raise BadFile('the folder holds no numbered images; name a video or a folder of frames')
    # MMAction2 extracts optical flow beside the pictures, which it calls img_*.
    frames = series.get('img_*') or max(series.values(), key=len)
    if 'img_*' not in series and sum(len(each) > 1 for each in series.values()) > 1:
        first, second = list(series)[:2]
        raise BadFile(f'it mixes series of frames ({first}, {second}); give each its own folder')
    if len(frames) == 1 and len(series) > 1:
        raise BadFile('its images are not one numbered series; list them one by one')
    frames.sort()
    steps = np.diff([number for number, _ in frames])
    if len(steps) and not 0 < steps.max() <= gap * steps.min():
        at = int(steps.argmax() if steps.min() else steps.argmin())
        raise BadFile(
            f'a frame is missing or repeated between {frames[at][1]} and {frames[at + 1][1]}; '
            'extract the frames again'
        )
    return frames


class ImageVideo(TimedVideo):
    def __init__(self, files: list[str], times: np.ndarray | None = None) -> None:
        self._files, self.length = files, len(files)
        self.fps = DEFAULT_FPS if times is None else (len(files) - 1) / times[-1]
        self.times = np.arange(len(files)) / self.fps if times is None else times.round(6)
        self.duration = round(float(self.times[-1]) + 1 / self.fps, 6)
        first = _load(files[0])
        self.size = self.stored_size = (first.shape[1], first.shape[0])
        sample = tuple(files[:: -(-len(files) // _FRAMES_FOR_SCALE)])
        is_deep = first.dtype != np.uint8
        self._scale = _scale_of(sample, cache_key(files[0])) if is_deep else 1 / 256

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        for index in indices:
            heartbeat()
            yield Picture(partial(_shown, _load(self._files[index]), self._scale))


class Animation(TimedVideo):
    """Animated WebP or PNG, or the pages of a TIFF."""

    def __init__(self, path: str) -> None:
        self._path, lasting, peak = path, [], 0.0
        with _opened(path) as image:
            for number in range(image.n_frames):
                heartbeat()
                image.seek(number)
                peak = max(peak, _peak(_pixels(image)))
                lasting.append((image.info.get('duration') or 1000 / DEFAULT_FPS) / 1000)
            self.size = self.stored_size = image.size
        self._scale = _scale_for(peak)
        self.times, self.duration = np.cumsum([0, *lasting[:-1]]).round(6), round(sum(lasting), 6)
        self.length, self.fps = len(lasting), len(lasting) / self.duration

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        with _opened(self._path) as image:
            for index in indices:
                heartbeat()
                image.seek(index)
                yield Picture(partial(_shown, _pixels(image), self._scale))


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            check_size(*image.size)
            yield image
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise BadFile(f'{os.path.basename(path)} is not a readable image ({error})') from error


def _load(path: str) -> np.ndarray:
    with _opened(path) as image:
        if image.mode.startswith('RGB') and ';16' in str(image.tile[:1]):
            import cv2  # Pillow keeps only the upper 8 bits of deep colour.

            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
            deep: Any = cv2.imdecode(np.fromfile(path, np.uint8), flags)
            return deep[..., ::-1]
        return _pixels(image)


def _pixels(image: Any) -> np.ndarray:
    """Upright. Deep grey stays as it is, since Pillow's conversion would clip it to white."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    return np.asarray(image if image.mode[0] in 'IF' else image.convert('RGB'))


@lru_cache(4096)
def _scale_of(files: tuple[str, ...], version: str) -> float:
    return _scale_for(max(_peak(_load(file)) for file in files))


def _peak(pixels: np.ndarray) -> float:
    return float(pixels.max(initial=0, where=np.isfinite(pixels)))


def _scale_for(peak: float) -> float:
    """Cameras put 8 to 16 bits, or metres, in a deep file. The bits in use are what is shown."""
    if peak.is_integer() and peak > 1:
        return 2.0 ** (8 - int(peak).bit_length())
    return 255 / peak if peak > 0 else 1


def _shown(pixels: np.ndarray, scale: float, size: Size) -> np.ndarray:
    from PIL import Image

    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels * scale).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(pixels).convert('RGB')
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))
