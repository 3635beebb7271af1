"""Shared by the benchmarks: the time and memory of a call, and the name of the hardware (Linux)."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch


@dataclass(frozen=True)
class Measurement:
    result: Any
    seconds: float
    cpu_seconds: float
    extra_gb: float


def measure(call: Callable[[], Any], device: str = 'cpu', repeats: int = 1) -> Measurement:
    """The fastest of `repeats` calls, and their peak memory on `device` above what was in use.

    A process reuses memory it has freed, so on the CPU use this inside `in_fresh_process`.
    """
    on_gpu = torch.device(device).type == 'cuda'
    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
    else:
        Path('/proc/self/clear_refs').write_text('5')  # Resets the peak.
        before = _resident_bytes('VmRSS')
    times = []
    for _ in range(repeats):
        started, cpu_started = time.perf_counter(), time.process_time()
        result = call()
        if on_gpu:
            torch.cuda.synchronize()
        times.append((time.perf_counter() - started, time.process_time() - cpu_started))
    peak = torch.cuda.max_memory_allocated() if on_gpu else _resident_bytes('VmHWM')
    return Measurement(result, *min(times), (peak - before) / 1e9)


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    """The result of a module-level function, run in a new interpreter. Return no tensors."""
    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
        return pool.submit(function, *args).result()


def hardware(device: str = 'cpu') -> str:
    if torch.device(device).type == 'cuda':
        return f'{torch.cuda.get_device_name()}, torch {torch.__version__}'
    name = re.search(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())
    threads = torch.get_num_threads()
    return f'{name[1] if name else "CPU"}, {threads} threads, torch {torch.__version__}'


def private_mb(process: int | str = 'self') -> float:
    """The memory that a process shares with no other."""
    summary = Path(f'/proc/{process}/smaps_rollup').read_text()
    return int(summary.split('Private_Dirty:')[1].split()[0]) / 1e3


def _resident_bytes(field: str) -> int:
    return 1024 * int(Path('/proc/self/status').read_text().split(f'{field}:')[1].split()[0])
