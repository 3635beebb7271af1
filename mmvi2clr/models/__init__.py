from mmvi2clr.models.augmentation import ClipBlur, ClipColorJitter, ClipFlip
from mmvi2clr.models.bank import Bank, SceneFreeBank
from mmvi2clr.models.heads import ProjectionHead
from mmvi2clr.models.hub import HubEncoder
from mmvi2clr.models.pairs import ClusterMates, OtherClusters
from mmvi2clr.models.plain3d import Plain3D
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.s3d import S3D
from mmvi2clr.models.step import Step
from mmvi2clr.models.terms import CenterTerm, DistillTerm, LossTerm, MateTerm, MILTerm
from mmvi2clr.models.vi2clr import Vi2CLR

__all__ = [
    'S3D',
    'Bank',
    'CenterTerm',
    'ClipBlur',
    'ClipColorJitter',
    'ClipFlip',
    'ClipPreprocessor',
    'ClusterMates',
    'DistillTerm',
    'HubEncoder',
    'LossTerm',
    'MILTerm',
    'MateTerm',
    'OtherClusters',
    'Plain3D',
    'ProjectionHead',
    'SceneFreeBank',
    'Step',
    'Vi2CLR',
]
