"""The Python API: a function for each command, under its name, and the values that they return.

Importing this package is quick: a name's module, and with it perhaps torch or OpenMMLab, loads
when the name is first used.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # ruff: noqa: F401
    from mmvi2clr.apis.benchmark import Benchmark, benchmark
    from mmvi2clr.apis.cluster import Sorting, cluster
    from mmvi2clr.apis.configs import configs
    from mmvi2clr.apis.demo import Demo, demo
    from mmvi2clr.apis.embed import embed
    from mmvi2clr.apis.evaluate import evaluate
    from mmvi2clr.apis.export import export
    from mmvi2clr.apis.fit import fit
    from mmvi2clr.apis.lists import lists
    from mmvi2clr.apis.predict import predict
    from mmvi2clr.apis.prepare import prepare
    from mmvi2clr.apis.report import Report, report
    from mmvi2clr.apis.scan import scan
    from mmvi2clr.apis.search import search
    from mmvi2clr.apis.split import split
    from mmvi2clr.apis.suggest import suggest
    from mmvi2clr.apis.test import test, test_classifier, test_config
    from mmvi2clr.apis.timeline import Events, Timeline, timeline
    from mmvi2clr.apis.train import train
    from mmvi2clr.collection.classifier import Classifier, load_classifier
    from mmvi2clr.collection.fit import Fit
    from mmvi2clr.collection.fit_events import EventFit
    from mmvi2clr.collection.outcome import Outcome
    from mmvi2clr.collection.predictions import Predictions
    from mmvi2clr.collection.search import Hit
    from mmvi2clr.features.embeddings import Embeddings
    from mmvi2clr.lists.videos import Videos
    from mmvi2clr.models.pretrained import Pretrained, load_pretrained

_MODULES = {
    'Benchmark': 'apis.benchmark',
    'Classifier': 'collection.classifier',
    'Demo': 'apis.demo',
    'Embeddings': 'features.embeddings',
    'EventFit': 'collection.fit_events',
    'Events': 'apis.timeline',
    'Hit': 'collection.search',
    'Outcome': 'collection.outcome',
    'Fit': 'collection.fit',
    'Predictions': 'collection.predictions',
    'Pretrained': 'models.pretrained',
    'Report': 'apis.report',
    'Sorting': 'apis.cluster',
    'Timeline': 'apis.timeline',
    'Videos': 'lists.videos',
    'benchmark': 'apis.benchmark',
    'cluster': 'apis.cluster',
    'configs': 'apis.configs',
    'demo': 'apis.demo',
    'embed': 'apis.embed',
    'evaluate': 'apis.evaluate',
    'export': 'apis.export',
    'lists': 'apis.lists',
    'fit': 'apis.fit',
    'load_classifier': 'collection.classifier',
    'load_pretrained': 'models.pretrained',
    'predict': 'apis.predict',
    'prepare': 'apis.prepare',
    'report': 'apis.report',
    'scan': 'apis.scan',
    'search': 'apis.search',
    'split': 'apis.split',
    'suggest': 'apis.suggest',
    'test': 'apis.test',
    'test_classifier': 'apis.test',
    'test_config': 'apis.test',
    'timeline': 'apis.timeline',
    'train': 'apis.train',
}

__all__ = list(_MODULES)


class _LazyPackage(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
        return getattr(import_module(f'mmvi2clr.{_MODULES[name]}'), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the submodule `embed` would otherwise hide the function `embed`.
        if not (name in _MODULES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_MODULES]


sys.modules[__name__].__class__ = _LazyPackage
