"""Keeping the ranks together around validation and tests."""

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.engine.data_parallel import share_buffers
from mmvi2clr.engine.ranks import Lockstep


@HOOKS.register_module()
class LockstepHook(Hook):
    """Makes all ranks score with the same BatchNorm statistics, and at the same pace.

    In MMEngine's validation and test loops the ranks first meet at the end, where a fast one
    might wait for longer than a collective may.
    """

    def after_train_epoch(self, runner: Runner) -> None:
        share_buffers(runner.model)

    def before_val_epoch(self, runner: Runner) -> None:
        self._lockstep = Lockstep(len(runner.val_dataloader))

    def after_val_iter(self, runner: Runner, *_: object, **__: object) -> None:
        self._lockstep.step()

    def before_test_epoch(self, runner: Runner) -> None:
        self._lockstep = Lockstep(len(runner.test_dataloader))

    def after_test_iter(self, runner: Runner, *_: object, **__: object) -> None:
        self._lockstep.step()
