"""Every other video, through PyAV: by timestamp where those can be trusted, else by counting."""

import os
from collections.abc import Iterator, Sequence, Set
from itertools import chain, dropwhile
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mmvi2clr.compat import ignoring_bad_tags
from mmvi2clr.datasets.decoding.process import heartbeat
from mmvi2clr.datasets.decoding.video import DEFAULT_FPS, BadFile, Miscounted, Size, check_size

_KEPT_PIXELS = 32 << 20
_LONGEST_EMPTY_MPEG4_PACKET = 8


class _PyAVVideo:
    length: int
    size: Size

    def __init__(self, path: str) -> None:
        self._path = path
        self._reformatter = VideoReformatter()
        self._open()
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_FPS)

    def _open(self) -> None:
        # A playlist posing as a video must not reach the network.
        self._container = av.open(
            os.path.abspath(self._path),
            container_options={'protocol_whitelist': 'file'},
            **ignoring_bad_tags(av.__version__),
        )
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in self._container.streams.video if not each.disposition & cover]
        if not streams:
            raise BadFile('it has no video stream; leave it out')
        self._stream = streams[0]
        decoder = self._stream.codec_context
        if decoder is None:
            raise BadFile('FFmpeg has no decoder for its codec; convert it to H.264')
        decoder.thread_count = 1
        check_size(decoder.width, decoder.height)

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self._container.demux(self._stream):
            heartbeat()
            if packet.size:
                yield packet

    def _packets_from_first_keyframe(self) -> Iterator[av.Packet]:
        return dropwhile(lambda packet: not packet.is_keyframe, self._packets())

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            yield from self._stream.codec_context.decode(packet)

    def _measure(self, frame: av.VideoFrame) -> None:
        """Takes the size and the orientation from the first frame."""
        check_size(frame.width, frame.height)
        a, b, c, d = 1, 0, 0, 1
        matrix: Any = frame.side_data.get('DISPLAYMATRIX')
        if matrix is not None:
            a, b, c, d = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].tolist()
        self._sideways = abs(b) > abs(a)
        across, down = (c, b) if self._sideways else (a, d)
        self._flips = np.s_[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
        self.size = (frame.height, frame.width) if self._sideways else (frame.width, frame.height)

    def _to_rgb(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        width, height = size[::-1] if self._sideways else size
        pixels = self._reformatter.reformat(frame, width, height, 'rgb24', threads=1).to_ndarray()
        return (pixels.swapaxes(0, 1) if self._sideways else pixels)[self._flips]

    def close(self) -> None:
        self._container.close()


class IndexedVideo(_PyAVVideo):
    """Numbers the frames by their packets' timestamps, and decodes from the nearest keyframe.

    Raises `Miscounted` as soon as the timestamps prove unfit for that. If the container vouches
    for them (`is_plain`), frames that are neither wanted nor referred to are never decoded.
    """

    def __init__(self, path: str, is_plain: bool = False) -> None:
        super().__init__(path)
        self._is_plain = is_plain
        decoder = self._stream.codec_context
        if self._container.format.name == 'avi' and decoder.has_b_frames:
            raise Miscounted  # AVI stores no display times.
        times, self._keys, first = [], [], None
        for packet in self._packets_from_first_keyframe():
            if packet.pts is None or _may_show_nothing(decoder.name, packet):
                raise Miscounted
            if first is None:
                first = packet
            if packet.is_keyframe:
                self._keys.append(packet.pts)
            if not packet.is_discard and packet.pts >= self._keys[0]:
                times.append(packet.pts)
        self._times = np.sort(times)
        self.length = len(times)
        if first is None or not times or 0 in np.diff(self._times):
            raise Miscounted
        if (np.diff(self._keys) <= 0).any():  # Recordings joined end to end.
            raise Miscounted
        self._measure_from(first)

    def _measure_from(self, packet: av.Packet) -> None:
        frame = next(self._decode(iter([packet])), None)
        if frame is None:  # An edit list hides it.
            frame = next(self._decode_from(0), None)
        if frame is None:
            raise Miscounted
        self._measure(frame)

    def _decode_from(self, key: int, only: Set[int] | None = None) -> Iterator[av.VideoFrame]:
        # Seeking in MPEG streams is approximate: aim one keyframe early, and skip packets.
        second = round(1 / (self._stream.time_base or 1))
        aim = self._keys[key - 1] if key else self._keys[0] - second
        try:
            self._container.seek(aim, stream=self._stream)
        except av.FFmpegError:
            self.close()
            self._open()
        time = self._keys[key]
        packets: Iterator[av.Packet] = dropwhile(lambda packet: packet.pts != time, self._packets())
        if only:
            return (
                frame for frame in self._decode(self._sparing(packets, only)) if frame.pts in only
            )
        return (frame for frame in self._decode(packets) if frame.pts is None or frame.pts >= time)

    def _sparing(self, packets: Iterator[av.Packet], wanted: Set[int]) -> Iterator[av.Packet]:
        for packet in packets:
            self._stream.codec_context.skip_frame = 'DEFAULT' if packet.pts in wanted else 'NONREF'
            yield packet

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        decoded: Iterator[av.VideoFrame] = iter(())
        position = -1  # Of the next frame to come out.
        keys = np.searchsorted(self._keys, self._times[list(indices)], 'right') - 1
        key_positions = np.searchsorted(self._times, self._keys)
        only = set(self._times[list(indices)].tolist()) if self._is_plain else None
        for index, key in zip(indices, keys, strict=True):
            if key_positions[key] > position:
                decoded, position = self._decode_from(key, only), key_positions[key]
            for time in self._times[index if only else position : index + 1]:
                frame = next(decoded, None)
                if frame is None or frame.pts != time:
                    raise Miscounted
            position = index + 1
            assert frame is not None
            yield self._to_rgb(frame, size)


def _may_show_nothing(codec: str, packet: av.Packet) -> bool:
    if codec == 'vp8':
        return not memoryview(packet)[0] & 0x10  # The show_frame bit.
    return codec == 'mpeg4' and packet.size <= _LONGEST_EMPTY_MPEG4_PACKET


class CountedVideo(_PyAVVideo):
    """Numbers the frames by decoding them all, which is always right. Keeps a short video's."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.length = pixels = 0
        self._kept = []
        for frame in self._decode(self._packets_from_first_keyframe()):
            if not self.length:
                self._measure(frame)
            self.length += 1
            pixels += frame.width * frame.height
            self._kept.append(frame)
            if pixels > _KEPT_PIXELS:
                self._kept.clear()
        if not self.length:
            raise BadFile('none of its frames can be decoded; fetch it again')

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        if not self._kept:
            self.close()
            self._open()
        decoded = enumerate(self._kept or self._decode(self._packets_from_first_keyframe()))
        for index in indices:
            yield self._to_rgb(next(frame for at, frame in decoded if at == index), size)
