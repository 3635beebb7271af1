"""The order of an epoch, and the seed of each sample."""

from collections.abc import Iterator, Sized

import numpy as np
from mmengine.dist import get_dist_info
from mmengine.registry import DATA_SAMPLERS
from torch.utils.data import Sampler


@DATA_SAMPLERS.register_module()
class SeededSampler(Sampler):
    """Shuffles, and hands each sample its own seed as the key (index, seed).

    A view then depends on the run's seed and the epoch alone, not on the number of workers, whether
    they persist, or a resume. Ranks get equal shares; the few left over wait for another epoch.

    Args:
        dataset: Anything with a length.
        seed: The run's seed, which the runner supplies.
    """

    def __init__(self, dataset: Sized, seed: int | None = None) -> None:
        self.size = len(dataset)
        self.seed = seed or 0
        self.epoch = 0
        self.rank, self.world_size = get_dist_info()

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.size // self.world_size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(self.size)
        seeds = random.integers(2**62, size=self.size)
        for index in order[self.rank :: self.world_size][: len(self)]:
            yield int(index), int(seeds[index])
