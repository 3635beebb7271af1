"""However a run ends, its last finished epoch is saved."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_ENDED = b'\0'  # no signal has this number
_STOPPING = bytes([signal.SIGTERM, signal.SIGINT])


@contextmanager
def save_on_exit(save: Callable[[], None]) -> Iterator[None]:
    """Calls `save` on SIGTERM, on Ctrl-C, and when the block is left in any way.

    A thread does it, since the main one may sit in a collective whose peers have died, or be
    interrupted again by a dying loader. SIGTERM then ends the process as Ctrl-C does.
    """
    reading_end, writing_end = os.pipe()
    os.set_blocking(writing_end, False)
    saved = threading.Event()

    def listen() -> None:
        while True:
            event = os.read(reading_end, 1)
            if event in _STOPPING + _ENDED:
                try:
                    save()
                except Exception as error:  # the reason for the ending must stay the one reported
                    logging.getLogger('mmvi2clr').warning(f'The last epoch is not saved: {error}')
            if event == _ENDED:
                saved.set()
                return

    threading.Thread(target=listen, daemon=True).start()
    is_main = threading.current_thread() is threading.main_thread()
    if is_main:
        earlier_wakeup = signal.set_wakeup_fd(writing_end)
        earlier_handler = signal.signal(signal.SIGTERM, _exit)
    try:
        yield
    finally:
        os.write(writing_end, _ENDED)
        while not saved.is_set():
            with suppress(KeyboardInterrupt, SystemExit, RuntimeError):
                saved.wait()
        if is_main:
            signal.set_wakeup_fd(earlier_wakeup)
            signal.signal(signal.SIGTERM, earlier_handler or signal.SIG_DFL)
        os.close(reading_end)
        os.close(writing_end)


def _exit(number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + number)
