from collections.abc import Mapping

from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import NotNegative, Positive
from mmvi2clr.models.losses.base import LossTerm, Step
from mmvi2clr.models.losses.formulas import mil_nce


@MODELS.register_module()
class DistillTerm(LossTerm):
    """Lets the image stream teach the video encoder.

    A linear map of the video backbone's features must pick the video's own image row among those
    of `model.negatives`, whatever their clusters.

    Args:
        temperature: τ.
        weight: Of this term in the loss.
    """

    streams = ('image',)

    @checked
    def __init__(self, temperature: Positive = 0.2, weight: NotNegative = 1.0) -> None:
        super().__init__(weight)
        self.temperature = temperature

    def setup(self, widths: Mapping[str, int]) -> None:
        # With a hidden layer, the head would learn what the backbone should.
        self.head = nn.Sequential(
            nn.BatchNorm1d(widths['video_features'], affine=False),
            nn.Linear(widths['video_features'], widths['image'], bias=False),
        )

    def forward(self, step: Step) -> Tensor:
        guess = normalize(self.head(step.outputs['video_features']).float())
        rows = step.rows['image']
        own = step.videos[:, None]
        is_other = step.negatives != own
        return mil_nce(
            guess, rows[own], rows[step.negatives], is_other, step.valid, self.temperature
        )
