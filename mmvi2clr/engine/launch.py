"""From a finished config to a run of the stock MMEngine Runner."""

import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from logging.handlers import BufferingHandler

from mmengine import Config, dist
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmvi2clr.config.check import check_config
from mmvi2clr.engine import preflight
from mmvi2clr.engine.endings import saving_at_the_end
from mmvi2clr.engine.hooks.checkpoint import SafeCheckpointHook
from mmvi2clr.engine.options import fit_to_machine
from mmvi2clr.engine.ranks import failing_together, start_ranks
from mmvi2clr.engine.starting import choose_start, spare_users_config
from mmvi2clr.utils.machine import require_usable_gpu
from mmvi2clr.utils.work_dir import locked

logger = logging.getLogger('mmvi2clr')


def train(cfg: Config, hooks: Sequence[Hook] = ()) -> Runner:
    """Runs `cfg`, which needs `work_dir`, and returns the finished runner."""
    _join_ranks(cfg)
    runner: Runner | None = None

    def save() -> None:
        for hook in runner.hooks if runner else ():
            if isinstance(hook, SafeCheckpointHook) and hook.save_last:
                hook.save_finished_epoch(runner)

    with failing_together(save), locked(cfg.work_dir) if dist.is_main_process() else nullcontext():
        runner = build_runner(cfg, make_room=True)
        runner.register_custom_hooks(list(hooks))
        preflight.check_batches(runner)
        preflight.check_shared_memory(runner)
        preflight.check_determinism(runner)
        with saving_at_the_end(save):
            runner.train()
    return runner


def test(cfg: Config) -> dict[str, float]:
    """Scores the classifier in `cfg.load_from`."""
    _join_ranks(cfg)
    with failing_together():
        return build_runner(cfg).test()


def _join_ranks(cfg: Config) -> None:
    cfg.setdefault('launcher', 'none')
    check_config(cfg)
    require_usable_gpu()
    start_ranks(cfg.launcher, cfg.get('env_cfg', {}).get('dist_cfg'))


def build_runner(cfg: Config, make_room: bool = False) -> Runner:
    cfg = copy.deepcopy(cfg)
    with _remembered_messages() as messages:
        choose_start(cfg, make_room)
        spare_users_config(cfg)
        fit_to_machine(cfg)
        runner = RUNNERS.build(cfg) if 'runner_type' in cfg else Runner.from_cfg(cfg)
    # What was decided before there was a log, and what the readers have to say, belongs in it.
    logger.handlers = list(runner.logger.handlers)
    for record in messages:
        for handler in logger.handlers:
            if isinstance(handler, logging.FileHandler):
                handler.handle(record)
    return runner


@contextmanager
def _remembered_messages() -> Iterator[list[logging.LogRecord]]:
    memory = BufferingHandler(capacity=1000)
    logger.addHandler(memory)
    try:
        yield memory.buffer
    finally:
        logger.removeHandler(memory)
