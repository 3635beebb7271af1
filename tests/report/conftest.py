import pytest

from mmvi2clr.report import gallery, previews, timeline


@pytest.fixture
def without_pictures(monkeypatch):
    """For pages of files that are no videos, on which decoders and t-SNE would only waste time."""
    for module in (previews, timeline):
        monkeypatch.setattr(module, 'previews', lambda paths: [{} for _ in paths])
    monkeypatch.setattr(gallery, '_FEWEST_TO_MAP', 10**6)
