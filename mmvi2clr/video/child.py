"""The decoder process's side of `process`."""

import ctypes
import math
import mmap
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import BadFile

_SECONDS_BETWEEN_HEARTBEATS = 0.1
_PR_SET_PDEATHSIG = 1

_to_parent: BinaryIO | None = None
_shared: mmap.mmap | None = None
_last_heartbeat = 0.0


def heartbeat() -> None:
    """Tells the parent that a long job is still getting on."""
    global _last_heartbeat
    if _to_parent and time.monotonic() - _last_heartbeat > _SECONDS_BETWEEN_HEARTBEATS:
        _last_heartbeat = time.monotonic()
        _send('heartbeat')


def report_tracks(count: int) -> None:
    """Tells the parent that the file has video tracks that are not read."""
    if _to_parent:
        _send('tracks', count)


def reply_array(shape: tuple[int, ...]) -> np.ndarray:
    """Bytes for a job to fill and return, which need not pass the socket. A job may ask once."""
    fits = _shared is not None and math.prod(shape) <= len(_shared)
    return np.ndarray(shape, np.uint8, _shared if fits else None)


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> tuple[int, ...] | None:
        is_shared = isinstance(value, np.ndarray) and value.base is _shared
        return value.shape if is_shared else None


def _send(kind: str, value: object = None) -> None:
    assert _to_parent
    _Pickler(_to_parent, protocol=5).dump((kind, value))  # Writes an array from its own memory.
    _to_parent.flush()


def serve(run_job: Callable[..., Iterator]) -> None:
    """The child's main loop. Its arguments are the parent's id, a socket and shared memory."""
    global _to_parent, _shared
    parent, socket_descriptor, memory_descriptor = map(int, sys.argv[1:4])
    if sys.platform == 'linux':
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        return  # The parent died before the line above took effect.

    import cv2

    cv2.setNumThreads(0)
    connection = socket.socket(fileno=socket_descriptor)
    connection.setblocking(True)
    _shared = mmap.mmap(memory_descriptor, 0)
    requests = connection.makefile('rb')
    _to_parent = connection.makefile('wb')
    os.dup2(1, 2)  # From here on, stderr would only carry FFmpeg's chatter.
    _send('heartbeat')
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            for item in run_job(request):
                _send('item', item)
            _send('end')
        except (BadFile, InputError, OSError, ImportError) as error:
            _send('error', error)
        except Exception as error:
            _send('error', BadFile(f'decoding failed ({error!r}); leave it out'))
