from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, NotNegative, Whole
from mmvi2clr.models.losses.base import LossTerm, Step
from mmvi2clr.models.losses.formulas import center_nce

_WARM_UP_CENTERS = 4096


@MODELS.register_module()
class CenterNCE(LossTerm):
    """Draws each clip to the centre of its cluster, and from the other centres (Diba et al. 2021).

    Args:
        stream: The embedding that is drawn, and of which the centres are.
        level: FINCH's level, from 0 for the finest. None is the clustering hook's.
        max_centers: Samples this many of the other centres. By default all count, except in the
            warm-up, when every video is a centre and 4,096 are sampled.
        weight: Of this term in the loss.
    """

    @checked
    def __init__(
        self,
        stream: str = 'joint',
        level: Whole | None = None,
        max_centers: Count | None = None,
        weight: NotNegative = 1.0,
    ) -> None:
        super().__init__(weight)
        self.stream = stream
        self.streams = (stream,)
        self.level = level
        self.max_centers = max_centers

    def forward(self, step: Step) -> Tensor:
        clusters = step.clustering.at(self.level, self.stream)
        max_centers = self.max_centers
        is_warm_up = len(clusters.centers) == len(clusters.members)
        if is_warm_up and max_centers is None:
            max_centers = _WARM_UP_CENTERS
        return center_nce(
            step.outputs[self.stream],
            clusters.centers,
            clusters.concentration,
            clusters.labels[step.videos].clamp(min=0),
            step.valid,
            max_centers,
        )
