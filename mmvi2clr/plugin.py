"""Importing this module registers every component. Configs name it in `custom_imports`."""

from importlib import import_module

from mmvi2clr.compat import require_opencv

_MODULES = (
    'datasets.dataset',
    'datasets.labelled',
    'datasets.sampler',
    'downstream',
    'engine.checkpoint_hook',
    'engine.clustering_hook',
    'engine.health_hook',
    'engine.motion_hook',
    'engine.scheduler',
    'engine.seed_hook',
    'evaluation.metric',
    'losses',
    'models',
)

require_opencv()
for _module in _MODULES:
    import_module(f'mmvi2clr.{_module}')
