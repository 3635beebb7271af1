"""From a finished config to a run of the stock MMEngine Runner."""

import logging
from collections.abc import Sequence
from typing import Any

from mmengine import Config, dist
from mmengine.hooks import Hook
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmvi2clr.checkpoint import latest_checkpoint, read_checkpoint, recipe_begun_with
from mmvi2clr.engine.options import fit_to_machine, is_pretraining
from mmvi2clr.engine.ranks import failing_together, start_ranks
from mmvi2clr.engine.runners import RESUME_SCHEME
from mmvi2clr.errors import InputError


def train(cfg: Config, hooks: Sequence[Hook] = ()) -> Runner:
    """Runs `cfg`, which needs `work_dir`, and returns the finished runner."""
    cfg.setdefault('launcher', 'none')
    start_ranks(cfg.launcher, cfg.get('env_cfg', {}).get('dist_cfg'))
    with failing_together():
        runner = build_runner(cfg)
        runner.register_custom_hooks(list(hooks))
        _check_batches(runner)
        runner.train()
    return runner


def test(cfg: Config) -> dict[str, float]:
    """Scores the classifier in `cfg.load_from`."""
    cfg.setdefault('launcher', 'none')
    start_ranks(cfg.launcher, cfg.get('env_cfg', {}).get('dist_cfg'))
    with failing_together():
        return build_runner(cfg).test()


def build_runner(cfg: Config) -> Any:
    fit_to_machine(cfg)
    if cfg.get('resume') == 'auto':
        _resume_if_begun(cfg)
    if cfg.get('resume') or (cfg.get('load_from') and is_pretraining(cfg)):
        _choose_checkpoint(cfg)
    runner = RUNNERS.build(cfg) if 'runner_type' in cfg else Runner.from_cfg(cfg)
    # What the readers have to say belongs in the run's log.
    logging.getLogger('mmvi2clr').handlers = list(runner.logger.handlers)
    return runner


def _resume_if_begun(cfg: Config) -> None:
    """A job that is always started with --resume still needs its `load_from` the first time."""
    latest = [latest_checkpoint(cfg.work_dir)]
    dist.broadcast_object_list(latest)
    cfg.resume = latest[0] is not None
    if cfg.resume:
        cfg.load_from = str(latest[0])


def _choose_checkpoint(cfg: Config) -> None:
    """Rank 0 decides, since the others may not share its work directory."""
    choice = [cfg.get('load_from') or latest_checkpoint(cfg.work_dir)]
    dist.broadcast_object_list(choice)
    if choice[0] is None:
        return
    path = str(choice[0]).removeprefix(RESUME_SCHEME)
    cfg.load_from = RESUME_SCHEME + path
    if cfg.get('resume'):
        recipe = [recipe_begun_with(read_checkpoint(path)) if dist.is_main_process() else {}]
        dist.broadcast_object_list(recipe)
        if recipe[0] and cfg.model.get('video_share') is not None:
            logging.getLogger('mmvi2clr').info(f'{path}: goes on as it began, with {recipe[0]}.')
            cfg.merge_from_dict(recipe[0])


def _check_batches(runner: Runner) -> None:
    loader, ranks = runner.train_dataloader, runner.world_size
    if len(loader) == 0:
        raise InputError(
            f'{len(loader.dataset)} videos are too few for {ranks} × {loader.batch_size} a batch. '
            'Use fewer ranks, or lower it with --cfg-options train_dataloader.batch_size=N.'
        )
    if is_pretraining(runner.cfg) and loader.batch_size < 2:
        raise InputError('train_dataloader.batch_size must be at least 2, for BatchNorm.')
