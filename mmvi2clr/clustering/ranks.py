"""The processes that share one search."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    @classmethod
    def of(cls, distributed: bool) -> 'Ranks':
        if not distributed:
            return cls()
        from mmengine import dist  # Slow to import, and one process does not need it.

        return cls(*dist.get_dist_info())

    def reduce_(self, values: Tensor, op: str) -> Tensor:
        """Replaces `values` by their 'min', 'max' or 'sum' over the ranks."""
        if self.size > 1:
            from mmengine import dist

            dist.all_reduce(values, op)
        return values
