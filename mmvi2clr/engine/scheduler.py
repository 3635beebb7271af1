"""The learning rate's schedule."""

import math
from typing import Any

from mmengine.optim import BaseOptimWrapper, _ParamScheduler
from mmengine.registry import PARAM_SCHEDULERS

from mmvi2clr.config.kinds import Share
from mmvi2clr.utils.errors import InputError


@PARAM_SCHEDULERS.register_module()
class WarmupCosineLR(_ParamScheduler):
    """A linear rise over the first `warmup` share of the run, then a cosine fall to 0.

    Its only state is the number of epochs done. MMEngine's own schedulers also restore their
    length in steps, so they go wrong after a resume with other ranks, videos or `max_epochs`.

    Args:
        optimizer: The optimiser's wrapper. The runner passes it, and the next two.
        end: The number of epochs.
        epoch_length: The steps in an epoch.
        warmup: The share of the steps over which the rate rises.
    """

    def __init__(
        self, optimizer: BaseOptimWrapper, end: int, epoch_length: int = 0, warmup: Share = 0.0
    ) -> None:
        if not epoch_length:
            raise InputError('WarmupCosineLR needs convert_to_iter_based=True.')
        self.epoch_length = epoch_length
        self.warmup = warmup
        super().__init__(optimizer, 'lr', end=end * epoch_length, by_epoch=False)

    @classmethod
    def build_iter_from_epoch(cls, *args: Any, **options: Any) -> 'WarmupCosineLR':
        return cls(*args, **options)

    def _get_value(self) -> list[float]:
        rise = int(self.warmup * self.end)
        if self.last_step < rise:
            factor = (self.last_step + 1) / (rise + 1)
        else:
            fall = min(1.0, (self.last_step - rise) / max(1, self.end - rise))
            factor = (1 + math.cos(math.pi * fall)) / 2
        return [base * factor for base in self.base_values]

    def state_dict(self) -> dict[str, float]:
        return {'epochs_done': self._global_step / self.epoch_length}

    def load_state_dict(self, state_dict: dict[str, float]) -> None:
        self._global_step = self.last_step = round(state_dict['epochs_done'] * self.epoch_length)
        for group, value in zip(self.optimizer.param_groups, self._get_value(), strict=True):
            group['lr'] = value
