"""What a Python user calls."""

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.cluster import Sorting, cluster
from mmvi2clr.apis.embed import embed
from mmvi2clr.apis.evaluate import evaluate
from mmvi2clr.apis.export import export
from mmvi2clr.apis.predict import Predictions, predict
from mmvi2clr.apis.pretrained import Pretrained, load_pretrained
from mmvi2clr.apis.search import search
from mmvi2clr.apis.split import split
from mmvi2clr.apis.suggest import suggest
from mmvi2clr.apis.timeline import Timeline, timeline
from mmvi2clr.collection.embeddings import Embeddings

__all__ = [
    'Embeddings',
    'Predictions',
    'Pretrained',
    'Sorting',
    'Timeline',
    'cluster',
    'embed',
    'evaluate',
    'export',
    'load_pretrained',
    'predict',
    'search',
    'split',
    'suggest',
    'timeline',
]
