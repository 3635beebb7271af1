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


def _send(kind: str, value: object = None) -> None:
    assert _to_parent
    pickle.dump((kind, value), _to_parent, protocol=5)  # Writes an array straight from its memory.
    _to_parent.flush()


def serve(apply: Callable[..., Iterator]) -> None:
    """The child's main loop."""
    global _to_parent
    if sys.platform == 'linux':
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != int(sys.argv[2]):
        return

    import cv2

    cv2.setNumThreads(0)
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.setblocking(True)
    requests, _to_parent = connection.makefile('rb'), connection.makefile('wb')
    os.dup2(1, 2)  # From here on, stderr would only carry FFmpeg's chatter.
    _send('heartbeat')
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            for item in apply(*request):
                _send('item', item)
            _send('end')
        except (BadFile, InputError, OSError, ImportError) as error:
            _send('error', error)
        except Exception as error:
            _send('error', BadFile(f'decoding failed ({error!r}); leave it out'))
