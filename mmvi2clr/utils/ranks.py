"""Sharing work among the ranks, in code that also runs without torch."""

import sys
from typing import TypeVar

Value = TypeVar('Value')


def rank_and_count() -> tuple[int, int]:
    """This rank, and how many there are. There is no process group before torch is imported."""
    dist = sys.modules.get('torch.distributed')
    if dist and dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    return 0, 1


def from_all_ranks(own: Value) -> list[Value]:
    """Each rank's value, in their order. All ranks must call it."""
    if rank_and_count()[1] == 1:
        return [own]
    from mmengine import dist

    return dist.all_gather_object(own)
