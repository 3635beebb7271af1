"""Training and testing: from a complete config to a finished run of MMEngine's Runner."""

import copy
from collections.abc import Sequence
from functools import partial

from mmengine import Config, dist
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmvi2clr.config.check import check_config
from mmvi2clr.engine.ranks import failing_together, start_ranks
from mmvi2clr.engine.run.checking import check_runner
from mmvi2clr.engine.run.claiming import choose_name_of_saved_config, claim_folders
from mmvi2clr.engine.run.console import build_quietly, leaving_the_log, messages_for_the_log
from mmvi2clr.engine.run.fit_to_machine import fit_to_machine
from mmvi2clr.engine.run.resuming import choose_start
from mmvi2clr.engine.run.saving import save_last_epoch
from mmvi2clr.engine.run.stopping import save_on_exit
from mmvi2clr.models.completion import complete_pretraining
from mmvi2clr.utils.machine import require_usable_gpu


def run_training(cfg: Config, hooks: Sequence[Hook] = ()) -> Runner:
    """Trains in `cfg.work_dir`, with `hooks` added to the config's. Returns the finished runner."""
    _check_and_join_ranks(cfg)
    with leaving_the_log(), failing_together() as last_acts, claim_folders(cfg) as folders:
        last_acts += [folder.restore for folder in folders]
        runner = build_runner(cfg, make_room=True)
        runner.register_custom_hooks(list(hooks))
        check_runner(runner)
        save = partial(save_last_epoch, runner)
        last_acts.append(save)
        with save_on_exit(save):
            runner.train()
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
        choose_start(cfg, make_room)
        choose_name_of_saved_config(cfg)
        fit_to_machine(cfg)
        return build_quietly(RUNNERS.build if 'runner_type' in cfg else Runner.from_cfg, cfg)


def _check_and_join_ranks(cfg: Config) -> None:
    cfg.setdefault('launcher', 'none')
    complete_pretraining(cfg)
    check_config(cfg)
    require_usable_gpu()
    start_ranks(cfg.launcher, cfg.get('env_cfg', {}).get('dist_cfg'))
