"""The decoder process's side of `process`."""

import ctypes
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import BadFile

_SECONDS_BETWEEN_HEARTBEATS = 0.1
_PR_SET_PDEATHSIG = 1

_to_parent: BinaryIO | None = None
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


def _send(kind: str, value: object = None) -> None:
    assert _to_parent
    pickle.dump((kind, value), _to_parent, protocol=5)  # Writes an array straight from its memory.
    _to_parent.flush()


def serve(run_job: Callable[..., Iterator]) -> None:
    """The child's main loop. Its arguments are a socket's descriptor and the parent's id."""
    global _to_parent
    if sys.platform == 'linux':
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != int(sys.argv[2]):
        return  # The parent died before the line above took effect.

    import cv2

    cv2.setNumThreads(0)
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.setblocking(True)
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
