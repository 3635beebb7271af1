"""Until its last user has moved to `tests.video.numbered.plain_h264`."""

from mmvi2clr.video.decoders import open_with_pyav as inspect

__all__ = ['inspect']
