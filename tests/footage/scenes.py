"""Drawn videos with a background and a motion that can be chosen apart."""

import cv2
import numpy as np

from mmvi2clr.video.writing import write_video


def take(scene, motion, length=50):
    """Frames of a disc that wanders over a coloured background."""
    random = np.random.default_rng(scene)
    colours = random.integers(40, 216, 3) + random.integers(-40, 40, (4, 5, 3))
    ground = cv2.resize(colours.astype(np.uint8), (80, 60), interpolation=cv2.INTER_CUBIC)
    stops = np.random.default_rng([scene, motion]).random((length // 10 + 2, 2)) * (80, 60)
    path = [np.interp(np.arange(length) / 10, range(len(stops)), axis) for axis in stops.T]
    places = np.stack(path, axis=1).astype(int).tolist()
    return [cv2.circle(ground.copy(), place, 7, (255, 255, 255), -1) for place in places]


def write(path, frames, **options):
    write_video(path, frames, **options)
    return str(path)
