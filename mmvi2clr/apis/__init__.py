"""What a Python user calls."""

from mmvi2clr.compat import require_opencv

require_opencv()

from mmvi2clr.apis.cluster import Sorting, cluster  # noqa: E402
from mmvi2clr.apis.embed import Embeddings, embed  # noqa: E402
from mmvi2clr.apis.evaluate import evaluate  # noqa: E402
from mmvi2clr.apis.export import export  # noqa: E402
from mmvi2clr.apis.pretrained import Pretrained, load_pretrained  # noqa: E402
from mmvi2clr.apis.search import search  # noqa: E402

__all__ = [
    'Embeddings',
    'Pretrained',
    'Sorting',
    'cluster',
    'embed',
    'evaluate',
    'export',
    'load_pretrained',
    'search',
]
