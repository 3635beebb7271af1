"""Jobs for the decoder process, in a module that is quick to import there."""

import os
import signal
import sys
import time

import numpy as np

from mmvi2clr.video.child import heartbeat


def process_id(video):
    return os.getpid()


def heavy_modules(video):
    return [name for name in ('av', 'decord', 'mmaction', 'torch') if sys.modules.get(name)]


def kind(video):
    return type(video).__name__


def kind_and_frames(video, indices):
    return type(video.whole).__name__, np.stack(list(video.frames(indices, video.size)))


def crash(video):
    os.kill(os.getpid(), signal.SIGKILL)


def plod(video, seconds):
    for _ in range(round(seconds / 0.01)):
        time.sleep(0.01)
        heartbeat()


def interrupt_parent(video):
    os.kill(os.getppid(), signal.SIGINT)
    time.sleep(5)
    return 'late'


def kill_parent_and_hang(video):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(30)
