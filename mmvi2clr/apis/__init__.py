"""What a Python user calls."""

from mmvi2clr.compat import require_opencv

require_opencv()

from mmvi2clr.apis.cluster import Sorting, cluster  # noqa: E402
from mmvi2clr.apis.embed import embed  # noqa: E402
from mmvi2clr.apis.embeddings import Embeddings  # noqa: E402
from mmvi2clr.apis.evaluate import evaluate  # noqa: E402
from mmvi2clr.apis.export import export  # noqa: E402
from mmvi2clr.apis.predict import Predictions, predict  # noqa: E402
from mmvi2clr.apis.pretrained import Pretrained, load_pretrained  # noqa: E402
from mmvi2clr.apis.search import search  # noqa: E402
from mmvi2clr.apis.split import split  # noqa: E402
from mmvi2clr.apis.suggest import suggest  # noqa: E402
from mmvi2clr.apis.timeline import Timeline, timeline  # noqa: E402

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
