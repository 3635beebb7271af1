"""The one rule for when to compute in bfloat16."""

import os

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it faster than float32. MMVI2CLR_FP32 forbids it."""
    if os.environ.get('MMVI2CLR_FP32'):
        return torch.float32
    if device.type == 'cuda':
        is_fast = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        has_kernels = torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)
        is_fast = device.type == 'cpu' and has_kernels and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_fast else torch.float32
