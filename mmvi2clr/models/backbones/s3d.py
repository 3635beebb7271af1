from functools import partial

from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn
from torchvision.models import video


@MODELS.register_module()
class S3D(BaseModule):
    """S3D (Xie et al., ECCV 2018), the paper's video encoder: torchvision's, less its classifier.

    It maps B × 3 × T × H × W to B × 1024 × T/8 × H/32 × W/32, and has no options.
    """

    def __init__(self) -> None:
        super().__init__()
        # At torchvision's momentum of 0.001 the running statistics trail the weights by thousands
        # of steps, and every pass in eval mode would see a network that was never trained.
        norm = partial(nn.BatchNorm3d, eps=1e-3, momentum=0.1)
        self.features = video.S3D(norm_layer=norm).features

    def forward(self, clips: Tensor) -> Tensor:
        return self.features(clips)
