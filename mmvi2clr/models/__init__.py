"""The model and its components. Importing this registers them."""

from mmvi2clr.models.augmentation import ClipBlur, ClipColorJitter, ClipFlip
from mmvi2clr.models.backbones import S3D, Flow3D, HubEncoder, Plain3D, RecognizerBackbone
from mmvi2clr.models.bank import Bank, SceneFreeBank
from mmvi2clr.models.fusion import ConcatFusion, Fusion, JointHead
from mmvi2clr.models.heads import ProjectionHead
from mmvi2clr.models.losses import (
    MILNCE,
    CenterNCE,
    DistillTerm,
    LossTerm,
    MateTerm,
    SiblingTerm,
    Step,
)
from mmvi2clr.models.pairs import ClusterMates, OtherClusters
from mmvi2clr.models.pooling import FrameFeatures, MeanPooling, MotionPooling, Pooling
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.vi2clr import Vi2CLR

__all__ = [
    'MILNCE',
    'S3D',
    'Bank',
    'CenterNCE',
    'ClipBlur',
    'ClipColorJitter',
    'ClipFlip',
    'ClipPreprocessor',
    'ClusterMates',
    'ConcatFusion',
    'DistillTerm',
    'Flow3D',
    'FrameFeatures',
    'Fusion',
    'HubEncoder',
    'JointHead',
    'LossTerm',
    'MateTerm',
    'MeanPooling',
    'MotionPooling',
    'OtherClusters',
    'Plain3D',
    'Pooling',
    'ProjectionHead',
    'RecognizerBackbone',
    'SceneFreeBank',
    'SiblingTerm',
    'Step',
    'Vi2CLR',
]
