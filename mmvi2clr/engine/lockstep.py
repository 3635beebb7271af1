"""Keeping ranks together in a long pass, so that no collective waits on unbounded work."""

from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

_BATCHES_APART = 4


class Lockstep:
    """All ranks make one, each with its own number of batches, and call `step` for each."""

    def __init__(self, batches: int) -> None:
        self._shared, self._done = min(dist.all_gather_object(batches)), 0

    def step(self) -> None:
        self._done += 1
        if self._done <= self._shared and self._done % _BATCHES_APART == 0:
            dist.barrier()


@HOOKS.register_module()
class LockstepHook(Hook):
    """For MMEngine's validation and test loops, whose ranks would first meet at the end."""

    def before_val_epoch(self, runner: Runner) -> None:
        self._lockstep = Lockstep(len(runner.val_dataloader))

    def before_test_epoch(self, runner: Runner) -> None:
        self._lockstep = Lockstep(len(runner.test_dataloader))

    def after_val_iter(self, runner: Runner, *_: object, **__: object) -> None:
        self._lockstep.step()

    after_test_iter = after_val_iter
