"""Keeping ranks together in a long pass, so that no collective waits on unbounded work."""

from mmengine import dist

_BATCHES_APART = 4


class Lockstep:
    """All ranks make one, each with its own number of batches, and call `step` for each."""

    def __init__(self, batches: int) -> None:
        self._on_every_rank = min(dist.all_gather_object(batches))
        self._done = 0

    def step(self) -> None:
        self._done += 1
        if self._done <= self._on_every_rank and self._done % _BATCHES_APART == 0:
            dist.barrier()
