"""How many cores this process may use."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

_CGROUP = Path('/sys/fs/cgroup')
_QUOTA_FILES = (['cpu.max'], ['cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us'])  # v2, v1


def available_cores() -> int:
    """A container sees all of the machine's cores, but is throttled beyond its quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == 'linux' else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # 'max' is no quota
            quota, period = map(int, ' '.join((_CGROUP / n).read_text() for n in names).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores
