"""Plain H.264 in MP4, through decord."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmvi2clr.video.base import Miscounted, Size, Video
from mmvi2clr.video.child import heartbeat

_BATCH_PIXELS = 1 << 22


class DecordVideo(Video):
    """Decodes the file at `path`, of which `indexed` knows the frames."""

    def __init__(self, path: str, indexed: Video) -> None:
        self._path = path
        self.length = indexed.length
        self.size = indexed.size
        self.stored_size = indexed.stored_size
        self.fps = indexed.fps
        self.keyframes = indexed.keyframes

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        import decord
        from decord._ffi.base import DECORDError, DECORDLimitReachedError

        width, height = size
        batch = max(1, _BATCH_PIXELS // (width * height))
        try:
            # Left to itself, decord silently repeats a frame in place of one it cannot decode.
            reader = decord.VideoReader(
                self._path, width=width, height=height, num_threads=1, fault_tol=1e-9
            )
            if len(reader) != self.length:
                raise Miscounted
            for start in range(0, len(indices), batch):
                heartbeat()
                yield from reader.get_batch(indices[start : start + batch]).asnumpy()
        except (DECORDError, DECORDLimitReachedError, RuntimeError, UnicodeError) as error:
            raise Miscounted from error
