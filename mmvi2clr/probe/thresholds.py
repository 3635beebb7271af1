"""Moving one class's threshold, so that held-out videos reach a recall or a false alarm rate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mmvi2clr.probe.fitting import HeldOut
from mmvi2clr.probe.linear import Probe
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Target:
    """What a user asks of one class, the `event`, which by default is the rarest.

    `recall` is the share of its videos to find. `false_alarms` is the share of the other videos
    that may be taken for it.
    """

    recall: float | None = None
    false_alarms: float | None = None
    event: str | None = None

    def __post_init__(self) -> None:
        shares = [share for share in (self.recall, self.false_alarms) if share is not None]
        if len(shares) > 1:
            raise InputError('One threshold cannot set both --recall and --false-alarms. Give one.')
        if self.event is not None and not shares:
            raise InputError('--event names the class for --recall or --false-alarms. Give one.')
        if shares and not 0 < shares[0] < 1:
            raise InputError(f'{shares[0]} is no recall or rate; give a number between 0 and 1.')

    def __bool__(self) -> bool:
        return self.recall is not None or self.false_alarms is not None

    def applied(self, probe: Probe, held_out: HeldOut) -> Probe:
        if not self:
            return probe
        event = self._event_number(probe, held_out)
        is_event = held_out.labels[held_out.has_training_class] == event
        scores = held_out.scores[held_out.has_training_class]
        multiples = np.log(scores / probe.thresholds + 1e-300)
        # By how much the event leads every other class. At present, it is chosen above 0.
        leads = multiples[:, event] - np.delete(multiples, event, axis=1).max(axis=1)
        name = probe.classes[event]
        if self.false_alarms:
            wanted = f'A rate of {self.false_alarms:g}', f'labels other than {name}'
            least_lead = -_lower_bound(-leads[~is_event], self.false_alarms, *wanted)
        elif self.recall:
            wanted = f'A recall of {self.recall:g}', f'labels of {name}'
            least_lead = _lower_bound(leads[is_event], 1 - self.recall, *wanted)
        thresholds = probe.thresholds.copy()
        thresholds[event] *= np.exp(least_lead)
        return replace(probe, thresholds=thresholds / thresholds.sum())

    def _event_number(self, probe: Probe, held_out: HeldOut) -> int:
        known = ', '.join(probe.classes)
        if self.event is not None:
            if str(self.event) not in probe.classes:
                raise InputError(f'--event {self.event}: no such class. The labels have {known}.')
            return probe.classes.index(str(self.event))
        counts = np.bincount(held_out.labels)
        if np.sort(counts)[1] < 2 * counts.min():
            raise InputError(f'No class is clearly the rarest. Name one with --event: {known}.')
        return int(counts.argmin())


def _lower_bound(values: np.ndarray, share: float, wish: str, labels: str) -> float:
    """A bound that a new value falls below with a chance of at most `share`.

    A new value is as likely to fall in any of the gaps that N values leave, and those are N + 1.
    """
    rank = math.floor(share * (len(values) + 1) + 1e-9)
    if rank < 1:
        raise InputError(
            f'{wish} needs {math.ceil(1 / share - 1 - 1e-9)} {labels}, from two or more sources, '
            f'and there are {len(values)}. Label more, ask for less, or leave out that option.'
        )
    return float(np.sort(values)[rank - 1]) - 1e-6
