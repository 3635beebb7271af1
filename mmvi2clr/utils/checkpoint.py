"""The checkpoint format: MMEngine's layout in plain data, with our state under one key.

docs/formats.md lists the fields.
"""

import pickle
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import is_whole_archive
from mmvi2clr.utils.migrate import FORMAT_VERSION, lift_checkpoint
from mmvi2clr.utils.work_dir import checkpoint_file, follow_move

KEY = 'mmvi2clr'
CLUSTER_FIELDS = ('labels', 'centers', 'concentration', 'sizes', 'members', 'starts', 'places')


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Opens any file of tensors and plain data, on the CPU, without running code from it.

    A work directory stands for its newest checkpoint. An older format is lifted to today's,
    and the paths in its config follow a project that has moved.
    """
    path = checkpoint_file(path)
    if not Path(path).is_file():
        raise InputError(f'{path}: no such checkpoint file.')
    if zipfile.is_zipfile(path) and not is_whole_archive(path):
        raise InputError(f'{path}: damaged: its contents do not match its checksums.')
    try:
        if Path(path).suffix == '.safetensors':
            return load_file(path)
        checkpoint = torch.load(path, map_location='cpu', weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f'{path}: not a checkpoint of tensors and plain data, and opening it could run code. '
            "If you trust it, load it yourself and save only its 'state_dict'."
        ) from error
    except (RuntimeError, EOFError, OSError, LookupError, ValueError, SafetensorError) as error:
        raise InputError(f'{path}: damaged, cut short, or not a checkpoint.') from error
    if not isinstance(checkpoint, dict):
        raise InputError(f'{path}: holds a {type(checkpoint).__name__}, not a checkpoint.')
    require_known_format(path, checkpoint.get(KEY, {}).get('format_version', 1), FORMAT_VERSION)
    ours = lift_checkpoint(checkpoint).get(KEY, {})
    folder = str(Path(path).absolute().parent)
    if ours.get('folder', folder) != folder:
        ours['config'] = follow_move(ours['config'], ours['folder'], folder)
    return checkpoint


def as_plain_data(value: Any) -> Any:
    """`value` in the types that `weights_only=True` accepts; other objects become their text."""
    if isinstance(value, Mapping):
        return {as_plain_data(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_plain_data(item) for item in value]
    if isinstance(value, tuple):
        return tuple(as_plain_data(item) for item in value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or type(value) in (bool, int, float, str) or isinstance(value, torch.Tensor):
        return value
    return str(value)


def pack_names(names: Iterable[str]) -> str:
    """One string, which unpickles at once where millions of them would take seconds."""
    return '\0'.join(names)
