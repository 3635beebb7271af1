"""Joining the other ranks, keeping pace with them, and ending together when one fails."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import torch.distributed
from mmengine import dist

from mmvi2clr.utils.compat import start_process_group

_BATCHES_APART = 4
_FAILURE_KEY = 'mmvi2clr/failure'
_POLL_SECONDS = 1.0


def start_ranks(launcher: str, dist_cfg: dict | None = None) -> int:
    """Joins the other ranks: by NCCL on GPUs, by gloo where there is none. Returns this rank."""
    if launcher != 'none' and not dist.is_distributed():
        start_process_group(launcher, **(dist_cfg or {}))
    return dist.get_rank()


class Lockstep:
    """Keeps ranks together in a long pass, so that no collective waits on unbounded work.

    All ranks make one, each with its own number of batches, and call `step` for each.
    """

    def __init__(self, batches: int) -> None:
        self._on_every_rank = min(dist.all_gather_object(batches))
        self._done = 0

    def step(self) -> None:
        self._done += 1
        if self._done <= self._on_every_rank and self._done % _BATCHES_APART == 0:
            dist.barrier()


@contextmanager
def failing_together() -> Iterator[list[Callable[[], None]]]:
    """If one rank raises, the others print its cause and exit, on any machine.

    They might otherwise sit in a collective until NCCL's timeout, and then blame that. Before they
    exit, they call what the block has put into the list that it is given, last first.
    """
    last_acts: list[Callable[[], None]] = []
    if dist.get_world_size() == 1:
        yield last_acts
        return
    store = torch.distributed.distributed_c10d._get_default_store()
    finished = threading.Event()

    def watch() -> None:
        with suppress(torch.distributed.DistError):  # the store ends with its host
            while not finished.wait(_POLL_SECONDS):
                if store.check([_FAILURE_KEY]):
                    _exit_after(store.get(_FAILURE_KEY).decode(), last_acts)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield last_acts
    except BaseException as error:
        finished.set()
        watcher.join()
        with suppress(torch.distributed.DistError):
            cause = f'rank {dist.get_rank()} failed: {type(error).__name__}: {error}'
            store.compare_set(_FAILURE_KEY, '', cause.encode(errors='replace').decode())
            time.sleep(2 * _POLL_SECONDS)  # for the others to read it before the store closes
        raise
    finally:
        finished.set()
        watcher.join()
    dist.barrier()
    torch.distributed.destroy_process_group()


def _exit_after(cause: str, last_acts: list[Callable[[], None]]) -> None:
    print(f'mmvi2clr: stopping, since {cause}', file=sys.stderr, flush=True)
    with suppress(Exception):
        for act in reversed(last_acts):
            act()
    # The launcher kills all local ranks at the first exit, so the failed one reports first.
    time.sleep(3 * _POLL_SECONDS)
    os._exit(1)  # the main thread may be stuck in a collective
