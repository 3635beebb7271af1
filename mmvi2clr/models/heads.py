from mmengine.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class ProjectionHead(nn.Module):
    """Two layers with BatchNorm between them: B × in_channels to unit B × out_channels, in fp32."""

    def __init__(self, in_channels: int, hidden_channels: int, out_channels: int) -> None:
        super().__init__()
        self.out_channels = out_channels
        self.layers = nn.Sequential(
            nn.Linear(in_channels, hidden_channels, bias=False),
            nn.BatchNorm1d(hidden_channels),
            nn.ReLU(inplace=True),
            nn.Linear(hidden_channels, out_channels),
        )

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.normalize(self.layers(features).float())
