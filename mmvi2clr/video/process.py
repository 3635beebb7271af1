"""Runs decoders in a child process, where one that hangs or crashes costs a single video.

Each thread has its own child. It is a fresh interpreter rather than a fork, so it may start after
CUDA and inside a daemonic loader worker.
"""

import logging
import math
import mmap
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np

from mmvi2clr.utils.machine import available_cores
from mmvi2clr.video.base import BadFile, UnreadableVideo
from mmvi2clr.video.segments import Segment

Item = TypeVar('Item')
Result = TypeVar('Result')

DEFAULT_TIMEOUT = 60.0
_START_TIMEOUT = 300.0  # A thousand workers may be importing from one network disk.
_JOBS_PER_PROCESS = 2000  # Bounds whatever the decoders leak.
_SHARED_BYTES = 16 << 20  # Larger clips pass the socket. Unused pages take no memory.
_CHILD = f"""
import sys; sys.path[:] = sys.argv[4:]
from {__package__} import child, decoders; child.serve(decoders.run_job)
"""
_CHILD_ENVIRONMENT = {
    'OMP_NUM_THREADS': '1',
    'OPENBLAS_NUM_THREADS': '1',
    # By default glibc returns each frame's memory at once; faulting it back in is a third of the
    # cost of a small clip.
    'MALLOC_ARENA_MAX': '1',
    'MALLOC_MMAP_THRESHOLD_': str(32 << 20),
    'MALLOC_TRIM_THRESHOLD_': str(128 << 20),
}

_NAMED_FILES = 5

_local = threading.local()
_files_with_more_tracks: set[str] = set()


class Request(NamedTuple):
    """What the child is asked to do. `run` explains the fields."""

    segment: Segment
    job: Callable
    args: tuple
    decoder: str = 'pyav'
    fps: float | None = None
    raw: bool = False


def run(
    job: Callable[..., Result],
    address: str,
    *args: Any,
    timeout: float,
    decoder: str = 'pyav',
    fps: float | None = None,
    raw: bool = False,
) -> Result:
    """Returns `job(video, *args)` from the decoder process.

    Args:
        job: A function that is importable, and light to import.
        address: A video, or a segment of one.
        *args: The job's other arguments.
        timeout: The seconds that the job may go without progress.
        decoder: 'decord' or 'pyav', for the videos that both read correctly.
        fps: The rate to resample the video to.
        raw: Give the job the whole file as a `TimedVideo`, even if it is truncated.

    Raises:
        UnreadableVideo: Also if the child crashes or hangs.
    """
    request = Request(_absolute(address), job, args, decoder, fps, raw)
    (result,) = _replies(address, request, timeout)
    return result


def stream(
    job: Callable[..., Iterator[Result]],
    address: str,
    *args: Any,
    timeout: float,
    raw: bool = False,
) -> Iterator[Result]:
    """`run` for a generator, which gets a `TimedVideo` and goes on as its items are taken."""
    return _replies(address, Request(_absolute(address), job, args, raw=raw), timeout)


def _absolute(address: str) -> Segment:
    segment = Segment.at(address)
    return segment._replace(path=os.path.abspath(segment.path))


def _replies(address: str, request: Request, timeout: float) -> Iterator[Any]:
    # Taken while it is busy, so that a call between two items gets another.
    child = vars(_local).pop('child', None)
    if child is None or not child.is_usable():
        child = _Child()
    has_replied = False
    try:
        for item in child.ask(request, timeout):
            has_replied = True
            yield item
    except BadFile as error:
        raise UnreadableVideo(address, str(error)) from None
    except TimeoutError:
        reason = f'the decoder hung for {timeout:g} s; leave it out, or raise the timeout'
        raise UnreadableVideo(address, reason) from None
    except (EOFError, ConnectionError, pickle.UnpicklingError):
        if child.jobs == 1 or has_replied:
            reason = f'the decoder crashed (status {child.process.returncode}); leave it out'
            raise UnreadableVideo(address, reason) from None
        # Only a fresh process's crash is surely this video's fault.
        yield from _replies(address, request, timeout)
    finally:
        vars(_local).setdefault('child', child)


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result | UnreadableVideo]:
    """Each item's result or refusal, in order. `function` leaves the work to `run`."""

    def attempt(item: Item) -> Result | UnreadableVideo:
        try:
            return function(item)
        except UnreadableVideo as error:
            return UnreadableVideo(error.path, error.reason)  # Without the frames it refers to.

    workers = workers or available_cores()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result | UnreadableVideo]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(attempt, item))
            if len(pending) > 256 * workers:  # Enough to keep the others busy during a hang.
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class _Child:
    def __init__(self) -> None:
        self.jobs = 0
        self._owner = os.getpid()
        self._socket, theirs = socket.socketpair()
        with theirs, _file_in_memory() as memory:
            memory.truncate(_SHARED_BYTES)
            self._shared = mmap.mmap(memory.fileno(), 0)
            passed = [theirs.fileno(), memory.fileno()]
            self.process = subprocess.Popen(
                [sys.executable, '-c', _CHILD, *map(str, [self._owner, *passed]), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=passed,
                env=os.environ | _CHILD_ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the parent to handle.
            )
        self._replies = self._socket.makefile('rb')
        self._stop = weakref.finalize(self, _stop, self.process, self._socket, self._owner)
        self._socket.settimeout(_START_TIMEOUT)
        try:
            pickle.load(self._replies)
        except (EOFError, OSError) as error:
            self._stop()
            raise RuntimeError('the decoder process did not start; its error is above') from error

    def is_usable(self) -> bool:
        return self._stop.alive and self._owner == os.getpid() and self.jobs < _JOBS_PER_PROCESS

    def ask(self, request: Request, timeout: float) -> Iterator[Any]:
        self.jobs += 1
        try:
            self._socket.settimeout(timeout)
            self._socket.sendall(pickle.dumps(request))
            while True:
                kind, value = _Reply(self._replies, self._shared).load()
                if kind == 'item':
                    yield value
                elif kind == 'tracks':
                    _warn_of_tracks(request.segment.path, value)
                elif kind in ('end', 'error'):
                    break
        except BaseException:
            self._stop()  # Or its late reply would pass for the next video's.
            raise
        if kind == 'error':
            raise value


class _Reply(pickle.Unpickler):
    """One message from the child. An array that it left in shared memory is copied out."""

    def __init__(self, file: BinaryIO, shared: mmap.mmap) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.ndarray(shape, np.uint8, self._shared).copy()


def _file_in_memory() -> BinaryIO:
    """On Linux it takes no room in /dev/shm, which containers keep small."""
    if hasattr(os, 'memfd_create'):
        return open(os.memfd_create('clips'), 'r+b')
    return tempfile.TemporaryFile()


def _warn_of_tracks(path: str, tracks: int) -> None:
    """Names the first few such files, and then the 10th, the 100th and so on."""
    if path in _files_with_more_tracks:
        return
    _files_with_more_tracks.add(path)
    count = len(_files_with_more_tracks)
    if count <= _NAMED_FILES or math.log10(count).is_integer():
        logging.getLogger('mmvi2clr').warning(
            f'{path}: passed over {tracks - 1} of its {tracks} video tracks (files with such '
            f'tracks so far: {count}). To read another, copy it to a file of its own, as with '
            '`ffmpeg -i VIDEO -map 0:v:1 -c copy second.mp4`.'
        )


def _stop(process: subprocess.Popen[bytes], connection: socket.socket, owner: int) -> None:
    connection.close()
    if os.getpid() == owner:
        process.kill()
        with suppress(subprocess.TimeoutExpired):  # Nothing ends a wait for a dead network disk.
            process.wait(5)
    else:
        process.returncode = 0  # A fork's copy: the child is not ours to end or wait for.
