"""A folder of numbered frames, an animation or one still image, as a video."""

import os
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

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
from mmvi2clr.video.contrast import range_in_use, stretch_to_8_bits

Series = dict[str, list[tuple[float, str]]]

_COUNTED = re.compile(r'(.*?)([0-9]+)([^0-9]*)\.\w+')
_TIMED = re.compile(r'(.*?)([0-9]+(?:\.[0-9]+)?)([^0-9]*)\.\w+')
_LONGEST_GAP = 5  # times the usual one, between frames that are named by their time


def open_images(path: str) -> TimedVideo:
    if os.path.isdir(path):
        return ImageFiles(path, *_frame_files(path))
    return Animation(path) if is_animated(path) else ImageFiles(path, [path])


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
    """The frames in order, and their times if they are named by those."""
    names = os.listdir(folder)
    counted = frame_series(names, _COUNTED)
    timed = frame_series(names, _TIMED)
    # Read as whole numbers, 0.5.png and 1.5.png are of two series. take1.5.png fits both readings.
    if len(counted) == len(timed):
        try:
            frames = _one_series(counted, longest_gap=1)
            return [os.path.join(folder, name) for _, name in frames], None
        except BadFile:
            has_fractions = any(number % 1 for each in timed.values() for number, _ in each)
            if not has_fractions:
                raise
    frames = _one_series(timed, _LONGEST_GAP)
    times = np.array([number for number, _ in frames]) - frames[0][0]
    return [os.path.join(folder, name) for _, name in frames], times


def _one_series(series: Series, longest_gap: float) -> list[tuple[float, str]]:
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
    if len(steps) and not 0 < steps.max() <= longest_gap * steps.min():
        at = int(steps.argmax() if steps.min() else steps.argmin())
        raise BadFile(
            f'a frame is missing or repeated between {frames[at][1]} and {frames[at + 1][1]}; '
            'extract the frames again'
        )
    return frames


class _Images(TimedVideo):
    """Frames that Pillow reads. A subclass gives their values, which may have more than 8 bits."""

    _path: str

    @abstractmethod
    def _values(self, indices: Sequence[int]) -> Iterator[np.ndarray]: ...

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        in_use = None
        for values in self._values(indices):
            if values.dtype != np.uint8:
                in_use = in_use or range_in_use(self._path, self.length, self._values)
                values = stretch_to_8_bits(values, in_use)
            yield Picture(partial(_resized_rgb, values))


class ImageFiles(_Images):
    """One image file for each frame."""

    def __init__(self, path: str, files: list[str], times: np.ndarray | None = None) -> None:
        self._path = path
        self._files = files
        self.length = len(files)
        if times is None:
            self.fps = DEFAULT_FPS
            self.times = np.arange(len(files)) / self.fps
        else:
            self.fps = (len(files) - 1) / times[-1]
            self.times = times.round(6)
        self.duration = round(float(self.times[-1]) + 1 / self.fps, 6)
        height, width = _load(files[0]).shape[:2]
        self.size = self.stored_size = (width, height)

    def _values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            heartbeat()
            yield _load(self._files[index])


class Animation(_Images):
    """Animated WebP or PNG, or the pages of a TIFF."""

    def __init__(self, path: str) -> None:
        self._path = path
        steps = []
        with _opened(path) as image:
            for number in range(image.n_frames):
                heartbeat()
                image.seek(number)
                image.load()  # WebP tells a frame's duration only then.
                steps.append((image.info.get('duration') or 1000 / DEFAULT_FPS) / 1000)
            self.size = self.stored_size = image.size
        self.length = len(steps)
        self.times = np.cumsum([0, *steps[:-1]]).round(6)
        self.duration = round(sum(steps), 6)
        self.fps = self.length / self.duration

    def _values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        with _opened(self._path) as image:
            for index in indices:
                heartbeat()
                image.seek(index)
                yield _pixels(image)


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
    is_deep_grey = image.mode.startswith(('I', 'F'))
    return np.asarray(image if is_deep_grey else image.convert('RGB'))


def _resized_rgb(pixels: np.ndarray, size: Size) -> np.ndarray:
    from PIL import Image

    image = Image.fromarray(pixels).convert('RGB')
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))
