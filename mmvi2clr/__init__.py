"""Vi2CLR for OpenMMLab. Configs register its components by importing `mmvi2clr.plugin`."""

from importlib import import_module
from typing import Any

from mmvi2clr.utils.compat import repair_imports
from mmvi2clr.utils.machine import share_cores

__version__ = '0.2.0'

repair_imports()
share_cores()


def __getattr__(name: str) -> Any:
    # Subpackages load on first use, so that `mmvi2clr --help` does not wait for torch.
    if name in ('apis', 'clustering', 'datasets', 'evaluation', 'models'):
        return import_module(f'{__name__}.{name}')
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
