"""Ways to make the joint embedding out of the two streams."""

from collections.abc import Callable, Mapping

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Share
from mmvi2clr.utils.vectors import concat_weighted

BuildHead = Callable[[int], nn.Module]
"""Builds another head like the streams', for inputs of that width."""


class Fusion(nn.Module):
    """The base of `model.fusion`. A subclass has `setup` and `forward`.

    Attributes:
        video_share: How much the video encoder counts when videos are compared, if that is fixed.
    """

    video_share: float | None = None

    def setup(self, widths: Mapping[str, int], build_head: BuildHead) -> dict[str, int]:
        """Makes any layers, given the streams' widths. Returns those of the streams it adds."""
        raise NotImplementedError

    def forward(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """From B × D by stream to the streams that it adds. 'joint' has rows of unit length."""
        raise NotImplementedError

    def features(self, outputs: Mapping[str, Tensor]) -> Tensor:
        """The joint rows that `embed` writes, from each video's mean of every stream."""
        return normalize(outputs['joint'])

    def feature_width(self, widths: Mapping[str, int]) -> int:
        """The width of `features`, given every stream's."""
        return widths['joint']


@MODELS.register_module()
class JointHead(Fusion):
    """The paper's fusion: a third head, on the two streams' embeddings side by side.

    It is built like `model.head`, and has no options.
    """

    def setup(self, widths: Mapping[str, int], build_head: BuildHead) -> dict[str, int]:
        self.head = build_head(widths['video'] + widths['image'])
        return {'joint': widths['video']}

    def forward(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {'joint': self.head(torch.cat([outputs['video'], outputs['image']], 1))}


@MODELS.register_module()
class ConcatFusion(Fusion):
    """The two streams side by side, so that a dot product is a weighted mean of their similarities.

    It adds the streams `video_unit` and `image_unit`: the backbones' features, standardised and of
    unit length. `embed` joins those, since they serve other tasks better than the heads' outputs.

    Args:
        video_share: The weight of the video stream's similarity. The image stream has the rest.
    """

    video_share: float

    @checked
    def __init__(self, video_share: Share = 0.5) -> None:
        super().__init__()
        self.video_share = video_share
        self.statistics = nn.ModuleDict()

    def setup(self, widths: Mapping[str, int], build_head: BuildHead) -> dict[str, int]:
        added = {'joint': widths['video'] + widths['image']}
        for stream in ('video', 'image'):
            if f'{stream}_unit' not in widths:  # a frozen stream knows its own statistics
                width = widths[f'{stream}_features']
                self.statistics[stream] = nn.BatchNorm1d(width, affine=False)
                added[f'{stream}_unit'] = width
        return added

    def forward(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        added = {'joint': concat_weighted(outputs['video'], outputs['image'], self.video_share)}
        for stream, standardize in self.statistics.items():
            added[f'{stream}_unit'] = normalize(standardize(outputs[f'{stream}_features'].float()))
        return added

    def features(self, outputs: Mapping[str, Tensor]) -> Tensor:
        return concat_weighted(outputs['video_unit'], outputs['image_unit'], self.video_share)

    def feature_width(self, widths: Mapping[str, int]) -> int:
        return widths['video_unit'] + widths['image_unit']
