from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor, nn

from mmvi2clr.clustering.clusters import Clustering
from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import NotNegative


@dataclass(frozen=True)
class Step:
    """What a loss term and the bank are given for one batch of B clips, out of N videos.

    Attributes:
        clips: B × 3 × T × H × W, as the video encoder got them.
        outputs: B × D by stream, with gradients.
        videos: B, each clip's row in the bank.
        valid: B, false for a video that is unreadable or has no cluster.
        scene_free: B, false for a clip that shows its own background, where others do not.
        rows: The bank: N × D running means by stream, of unit length.
        clustering: This epoch's clusters. `clustering.at(level, stream)` gives one level.
        positives: B × P videos, from `model.positives`.
        negatives: M videos, from `model.negatives`.
        is_negative: B × M, which of those count for which clip.
        clips_per_video: The clips of one video lie side by side in the batch.
    """

    clips: Tensor
    outputs: dict[str, Tensor]
    videos: Tensor
    valid: Tensor
    scene_free: Tensor
    rows: dict[str, Tensor]
    clustering: Clustering
    positives: Tensor
    negatives: Tensor
    is_negative: Tensor
    clips_per_video: int = 1


class LossTerm(nn.Module):
    """The base of the entries of `model.losses`. The entry `NAME` is logged as `loss_NAME`.

    Args:
        weight: The model multiplies the term by it.

    Attributes:
        streams: Those that the term reads from the bank, which then keeps them.
    """

    streams: tuple[str, ...] = ()

    @checked
    def __init__(self, weight: NotNegative = 1.0) -> None:
        super().__init__()
        self.weight = weight

    def setup(self, widths: Mapping[str, int]) -> None:
        """Makes any layers, given the width of each stream."""

    def forward(self, step: Step) -> Tensor:
        """The loss of one batch, as a scalar."""
        raise NotImplementedError
