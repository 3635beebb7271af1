"""Starting the process group, and ending all ranks when one fails."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import torch.distributed
from mmengine import dist

from mmvi2clr.utils.compat import start_process_group

_FAILURE_KEY = 'mmvi2clr/failure'
_POLL_SECONDS = 1.0


def start_ranks(launcher: str, dist_cfg: dict | None = None) -> int:
    """Joins the other ranks: by NCCL on GPUs, by gloo where there is none. Returns this rank."""
    if launcher != 'none' and not dist.is_distributed():
        start_process_group(launcher, **(dist_cfg or {}))
    return dist.get_rank()


@contextmanager
def failing_together(last_act: Callable[[], None] = lambda: None) -> Iterator[None]:
    """If one rank raises, the others print its cause, do `last_act` and exit, on any machine.

    They might otherwise sit in a collective until NCCL's timeout, and then blame that.
    """
    if dist.get_world_size() == 1:
        yield
        return
    store = torch.distributed.distributed_c10d._get_default_store()
    finished = threading.Event()

    def watch() -> None:
        with suppress(torch.distributed.DistError):  # the store ends with its host
            while not finished.wait(_POLL_SECONDS):
                _exit_if_a_rank_failed(store, last_act)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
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


def _exit_if_a_rank_failed(store: torch.distributed.Store, last_act: Callable[[], None]) -> None:
    if store.check([_FAILURE_KEY]):
        print(
            f'mmvi2clr: stopping, since {store.get(_FAILURE_KEY).decode()}',
            file=sys.stderr,
            flush=True,
        )
        with suppress(Exception):
            last_act()
        # The launcher kills all local ranks at the first exit, so the failed one reports first.
        time.sleep(3 * _POLL_SECONDS)
        os._exit(1)  # the main thread may be stuck in a collective
