"""How many cores this process may use, and leaving them to others while it waits."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

_CGROUP = Path('/sys/fs/cgroup')
_QUOTA_FILES = (['cpu.max'], ['cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us'])  # v2, v1
_SPINS = 1000


def available_cores() -> int:
    """A container sees all of the machine's cores, but is throttled beyond its quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == 'linux' else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # 'max' is no quota
            quota, period = map(int, ' '.join((_CGROUP / n).read_text() for n in names).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def share_cores() -> None:
    """Takes effect if torch is imported later, and leaves the user's own settings alone.

    An OpenMP thread spins for milliseconds when it has nothing to do. Beside loader workers, it
    spins on the core that the thread it waits for would need.
    """
    if not {'OMP_WAIT_POLICY', 'GOMP_SPINCOUNT'} & os.environ.keys():
        os.environ['GOMP_SPINCOUNT'] = str(_SPINS)
    if (cores := available_cores()) < (os.cpu_count() or 1):
        os.environ.setdefault('OMP_NUM_THREADS', str(cores))
