"""What a run shows on the console. Its log file gets everything."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from logging.handlers import BufferingHandler

from mmengine import Config, MMLogger
from mmengine.runner import Runner

# How those of MMEngine's messages begin that tell a user nothing.
_ONLY_FOR_THE_FILE = (
    '"FileClient" will be deprecated',
    '"HardDiskBackend" is the alias',
    'Checkpoints will be saved to',
    'Exp name:',
    'Failed to search registry with scope',
    'Saving checkpoint at',
    'paramwise_options --',
)

logger = logging.getLogger('mmvi2clr')


def build_quietly(build: Callable[[Config], Runner], cfg: Config) -> Runner:
    """Builds a runner, which logs the environment, its config and its hooks to the file alone."""
    with redirect_stdout(io.StringIO()) as printed:
        runner = build(cfg)
    for line in printed.getvalue().splitlines():
        if 'WARNING' in line and ' - mmengine - ' in line and _is_for_the_console(line):
            print(line)
    console, *files = runner.logger.handlers
    console.setStream(sys.stdout)
    console.addFilter(lambda record: _is_for_the_console(record.getMessage()))
    if files:
        runner.logger.info(f'The whole log is in {runner.logger.log_file}.')
    return runner


@contextmanager
def messages_for_the_log() -> Iterator[None]:
    """For a block that builds a runner: our messages, in it and after it, reach that run's log."""
    memory = BufferingHandler(capacity=1000)
    logger.addHandler(memory)
    try:
        yield
    finally:
        logger.removeHandler(memory)
    logger.handlers = list(MMLogger.get_current_instance().handlers)
    for handler in logger.handlers:
        if isinstance(handler, logging.FileHandler):
            for record in memory.buffer:
                handler.handle(record)


@contextmanager
def leaving_the_log() -> Iterator[None]:
    """For a block that runs a runner: afterwards our messages go where they went before."""
    handlers = list(logger.handlers)
    try:
        yield
    finally:
        logger.handlers = handlers


def _is_for_the_console(message: str) -> bool:
    return not any(start in message for start in _ONLY_FOR_THE_FILE)
