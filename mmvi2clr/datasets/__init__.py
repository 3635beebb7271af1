"""From lists and folders to videos, and from videos to uint8 clips.

Every decoder process imports this file, so it must not import torch or a decoder.
"""

from mmvi2clr.datasets.clips import read_frames
from mmvi2clr.lists.videos import Videos

__all__ = ['Videos', 'read_frames']
