"""Training and testing: from a complete config to a finished run of MMEngine's Runner."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack

from mmengine import Config, dist
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmvi2clr.config.check import check_config
from mmvi2clr.engine.hooks.checkpoint import SafeCheckpointHook
from mmvi2clr.engine.ranks import failing_together, start_ranks
from mmvi2clr.engine.run import earlier_runs, preflight
from mmvi2clr.engine.run.console import build_quietly, leaving_the_log, messages_for_the_log
from mmvi2clr.engine.run.fit_to_machine import fit_to_machine
from mmvi2clr.engine.run.run_lock import locked
from mmvi2clr.engine.run.save_on_exit import save_on_exit
from mmvi2clr.utils.machine import require_usable_gpu


def run_training(cfg: Config, hooks: Sequence[Hook] = ()) -> Runner:
    """Trains in `cfg.work_dir`, with `hooks` added to the config's. Returns the finished runner."""
    _check_and_join_ranks(cfg)
    checkpoint_hooks: list[SafeCheckpointHook] = []
    folders: list[earlier_runs.FolderBeforeLaunch] = []

    def save_finished_epoch() -> None:
        for hook in checkpoint_hooks:
            if hook.save_last:
                hook.save_finished_epoch(runner)

    def leave_for_another_ranks_error() -> None:
        save_finished_epoch()
        for folder in folders:
            folder.restore()

    with leaving_the_log(), failing_together(leave_for_another_ranks_error), ExitStack() as stack:
        if dist.is_main_process():
            stack.enter_context(locked(cfg.work_dir))
            folders += earlier_runs.prepare_folders(cfg)
        try:
            runner = build_runner(cfg, make_room=True)
            runner.register_custom_hooks(list(hooks))
            checkpoint_hooks += [h for h in runner.hooks if isinstance(h, SafeCheckpointHook)]
            preflight.check_batches(runner)
            preflight.check_shared_memory(runner)
            preflight.check_determinism(runner)
            with save_on_exit(save_finished_epoch):
                runner.train()
        except BaseException as error:
            for folder in folders:
                folder.restore(error)
            raise
    return runner


def run_test(cfg: Config) -> tuple[dict[str, float], int]:
    """The scores of the classifier in `cfg.load_from`, and this process's rank.

    The ranks have parted when it returns, so each would then take itself for rank 0.
    """
    _check_and_join_ranks(cfg)
    with leaving_the_log(), failing_together():
        return build_runner(cfg).test(), dist.get_rank()


def build_runner(cfg: Config, make_room: bool = False) -> Runner:
    """The runner for `cfg`. With `make_room`, an earlier run's files are moved aside first."""
    cfg = copy.deepcopy(cfg)
    with messages_for_the_log():
        earlier_runs.choose_start(cfg, make_room)
        earlier_runs.choose_name_of_saved_config(cfg)
        fit_to_machine(cfg)
        return build_quietly(RUNNERS.build if 'runner_type' in cfg else Runner.from_cfg, cfg)


def _check_and_join_ranks(cfg: Config) -> None:
    cfg.setdefault('launcher', 'none')
    check_config(cfg)
    require_usable_gpu()
    start_ranks(cfg.launcher, cfg.get('env_cfg', {}).get('dist_cfg'))
