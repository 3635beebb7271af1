"""The cores and the GPU that this process may use."""

import math
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from mmvi2clr.utils.errors import InputError

DEVICES = Path('/dev')
_BY_CHOICE = 'To run on the CPU by choice, set CUDA_VISIBLE_DEVICES to nothing.'
_CGROUP = Path('/sys/fs/cgroup')
_QUOTA_FILES = (['cpu.max'], ['cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us'])  # v2, v1
_LOCAL_RANKS = ('LOCAL_WORLD_SIZE', 'SLURM_STEP_TASKS_PER_NODE', 'OMPI_COMM_WORLD_LOCAL_SIZE')
_MOST_WORKERS = 16  # each holds batches in shared memory
_SPINS = 1000
_LOG2_BLAS_CYCLES = 16


def available_cores() -> int:
    """A container sees all of the machine's cores, but is throttled beyond its quota.

    `joblib.cpu_count` knows this too, but importing it loads NumPy before `share_cores` can act.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == 'linux' else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # 'max' is no quota
            text = ' '.join((_CGROUP / name).read_text() for name in names)
            quota, period = map(int, text.split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def ranks_on_this_machine() -> int:
    """As torchrun, Slurm or Open MPI says. Slurm writes two machines of 8 ranks as '8(x2)'."""
    for name in _LOCAL_RANKS:
        if count := re.match(r'\d+', os.environ.get(name, '')):
            return int(count[0])
    return 1


def cores_of_rank() -> int:
    """This process's share of the cores."""
    if 'SLURM_CPUS_PER_TASK' in os.environ and 'LOCAL_WORLD_SIZE' not in os.environ:
        # Each task is a rank, which sees either its own cores or those of all.
        return min(available_cores(), int(os.environ['SLURM_CPUS_PER_TASK']))
    return max(1, available_cores() // ranks_on_this_machine())


def default_workers() -> int:
    """A loader worker for each of this rank's cores, but the one that feeds the device."""
    return min(max(1, cores_of_rank() - 1), _MOST_WORKERS)


def share_cores() -> None:
    """Takes effect if torch and NumPy are imported later, and leaves the user's settings alone.

    An OpenMP or OpenBLAS thread spins for milliseconds when it has nothing to do. Beside loader
    workers, it spins on the core that the thread it waits for would need.
    """
    if not {'OMP_WAIT_POLICY', 'GOMP_SPINCOUNT'} & os.environ.keys():
        os.environ['GOMP_SPINCOUNT'] = str(_SPINS)
    os.environ.setdefault('OPENBLAS_THREAD_TIMEOUT', str(_LOG2_BLAS_CYCLES))
    if (cores := available_cores()) < (os.cpu_count() or 1):
        os.environ.setdefault('OMP_NUM_THREADS', str(cores))


def lacks_gpu() -> bool:
    """Whether training would run without a GPU, or another device that MMEngine treats like one."""
    from mmengine.device import get_device

    require_usable_gpu()
    return get_device() in ('cpu', 'mps')


def require_usable_gpu() -> None:
    """torch calls a GPU that it cannot use absent, and everything would then run on the CPU."""
    import torch

    if torch.cuda.is_available():
        return _require_kernels()
    is_chosen = os.environ.get('CUDA_VISIBLE_DEVICES') in ('', '-1')
    if is_chosen or not any(DEVICES.glob('nvidia[0-9]*')):
        return
    remedy = 'This torch has no CUDA: install a build that has, as pytorch.org shows.'
    if torch.version.cuda:
        try:
            torch.cuda.init()
            cause = 'it finds no device'
        except (RuntimeError, AssertionError) as error:
            cause = str(error).splitlines()[0]
        remedy = (
            f'torch says: {cause} It needs a driver for CUDA {torch.version.cuda}: update the '
            'driver, or install the torch for the CUDA version that `nvidia-smi` shows.'
        )
    raise InputError(f'This machine has an NVIDIA GPU that torch cannot use. {remedy} {_BY_CHOICE}')


def _require_kernels() -> None:
    """A build of torch has kernels for some generations of cards. On others, each call fails."""
    import torch

    device = int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()
    major, minor = torch.cuda.get_device_capability(device)
    built = re.findall(r'(sm|compute)_(\d+)(\d)', ' '.join(torch.cuda.get_arch_list()))
    for kind, built_major, built_minor in built:
        is_not_newer = (int(built_major), int(built_minor)) <= (major, minor)
        # Machine code runs within its generation, and PTX ('compute') on all later ones.
        if is_not_newer and (kind == 'compute' or int(built_major) == major):
            return
    if built:  # ROCm names its cards otherwise
        name = torch.cuda.get_device_name(device)
        raise InputError(
            f'torch {torch.__version__} has no kernels for this {name} '
            f'(sm_{major}{minor}), only for {", ".join(torch.cuda.get_arch_list())}. Install a '
            f'build that has, as pytorch.org shows. {_BY_CHOICE}'
        )
