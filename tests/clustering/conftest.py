import pytest
import torch

from mmvi2clr.clustering import screen


@pytest.fixture(params=[torch.bfloat16, torch.float32], ids=['bf16', 'fp32'])
def either_product(request, monkeypatch):
    monkeypatch.setattr(screen, 'fast_dtype', lambda device: request.param)


@pytest.fixture
def small_tiles(monkeypatch):
    """Gives a few hundred points the many tiles and blocks of a large search."""

    def use(tile, block):
        monkeypatch.setattr(screen, 'tile_size', lambda device: tile)
        monkeypatch.setattr(screen, 'block_size', lambda count, device: block)

    return use
