import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count

_ROWS_AT_ONCE = 8192


@MODELS.register_module()
class ProjectionHead(nn.Module):
    """Two layers with BatchNorm between them, as in SimCLR (Chen et al. 2020).

    It maps B × in_channels to B × out_channels, of unit length and in fp32.

    Args:
        in_channels: The encoder's width, which `Vi2CLR` fills in.
        hidden_channels: The width between the layers.
        out_channels: The width of the embedding.
    """

    @checked
    def __init__(self, in_channels: int, hidden_channels: Count, out_channels: Count) -> None:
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


class PrincipalHead(nn.Module):
    """The head of a frozen encoder, which does not learn.

    It projects onto the principal directions of the training videos' standardised features.
    """

    mean: Tensor
    deviation: Tensor
    directions: Tensor

    def __init__(self, in_channels: int, out_channels: Count) -> None:
        super().__init__()
        self.register_buffer('mean', torch.zeros(in_channels))
        self.register_buffer('deviation', torch.ones(in_channels))
        self.register_buffer('directions', torch.zeros(in_channels, out_channels))

    def fit(self, features: Tensor) -> None:
        deviation, mean = torch.std_mean(features, 0, correction=0)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation.where(deviation > 0, 1))
        scatter = self.mean.new_zeros(len(mean), len(mean), dtype=torch.float64)
        for chunk in features.split(_ROWS_AT_ONCE):
            rows = nn.functional.normalize(self.standardize(chunk.to(scatter.device))).double()
            scatter += rows.T @ rows
        largest_first = torch.linalg.eigh(scatter).eigenvectors.flip(1)
        found = largest_first[:, : self.directions.shape[1]]
        self.directions[:, : found.shape[1]] = found

    def standardize(self, features: Tensor) -> Tensor:
        return (features.float() - self.mean) / self.deviation

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.normalize(self.standardize(features) @ self.directions)
