from mmvi2clr.models.heads import ProjectionHead
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.s3d import S3D
from mmvi2clr.models.vi2clr import Vi2CLR

__all__ = ['S3D', 'ClipPreprocessor', 'ProjectionHead', 'Vi2CLR']
