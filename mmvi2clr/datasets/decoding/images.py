"""A folder of numbered frames, or one still image, as a video."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mmvi2clr.datasets.decoding.process import heartbeat
from mmvi2clr.datasets.decoding.video import (
    DEFAULT_FPS,
    IMAGE_EXTENSIONS,
    BadFile,
    Size,
    check_size,
    extension,
)

_NUMBERED = re.compile(r'(.*?)([0-9]+)([^0-9]*)\.\w+')


def frame_series(names: Iterable[str]) -> dict[str, list[tuple[int, str]]]:
    """The numbered images among file names, by what surrounds the number."""
    series = defaultdict(list)
    for name in names:
        is_image = extension(name) in IMAGE_EXTENSIONS and not name.startswith('.')
        if is_image and (match := _NUMBERED.fullmatch(name)):
            series[f'{match[1]}*{match[3]}'].append((int(match[2]), name))
    return series


def frame_files(folder: str) -> list[str]:
    series = frame_series(os.listdir(folder))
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
    if len(steps) and (steps.min() == 0 or steps.min() != steps.max()):
        at = int(steps.argmax() if steps.min() else steps.argmin())
        raise BadFile(
            f'a frame is missing or repeated between {frames[at][1]} and {frames[at + 1][1]}; '
            'extract the frames again'
        )
    return [os.path.join(folder, name) for _, name in frames]


class ImageVideo:
    def __init__(self, files: list[str]) -> None:
        self._files = files
        self.length, self.fps = len(files), DEFAULT_FPS
        height, width, _ = _load(files[0], None).shape
        self.size = (width, height)

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        for index in indices:
            heartbeat()
            yield _load(self._files[index], size)

    def close(self) -> None:
        pass


def _load(path: str, size: Size | None) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            check_size(*stored.size)
            image = ImageOps.exif_transpose(stored)
        if image.mode.startswith('I;16'):  # Pillow's own conversion would clip it to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(
            image.convert('RGB').resize(size or image.size, Image.Resampling.BILINEAR)
        )
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadFile(f'{os.path.basename(path)} is not a sound image ({error})') from error
