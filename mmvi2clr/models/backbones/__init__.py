"""The backbones that MMAction2 and MMPreTrain lack, and how any backbone's output is read."""

from mmvi2clr.models.backbones.flow3d import Flow3D
from mmvi2clr.models.backbones.hub_encoder import HubEncoder
from mmvi2clr.models.backbones.outputs import measure_width, pool, use_channels_last
from mmvi2clr.models.backbones.plain3d import Plain3D
from mmvi2clr.models.backbones.planar_conv import use_2d_convolutions
from mmvi2clr.models.backbones.recognizer import RecognizerBackbone
from mmvi2clr.models.backbones.s3d import S3D

__all__ = [
    'S3D',
    'Flow3D',
    'HubEncoder',
    'Plain3D',
    'RecognizerBackbone',
    'measure_width',
    'pool',
    'use_2d_convolutions',
    'use_channels_last',
]
