"""Reading a video whose timestamps are missing or wrong, or in which a seek is unsafe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import av
import numpy as np

from mmvi2clr.video.base import LONG_VIDEO, BadFile
from mmvi2clr.video.colour import layout_of
from mmvi2clr.video.frame_index import FrameIndex
from mmvi2clr.video.pyav_reader import NumberedFrames, PyAVVideo

_KEPT_PIXELS = 32 << 20
_DEEPEST_REORDERING = 64
_KEYFRAMES_TO_TRY = 3


class CountedVideo(PyAVVideo):
    """Numbers the frames by decoding them all, which is always right. Keeps a short video's.

    Each packet is stamped with its number, so that a frame is known again after a seek.
    """

    _kept: Sequence[av.VideoFrame] = ()

    def _make_index(self) -> FrameIndex:
        timestamps = []  # of the packets
        key_packets = {}  # by number: a timestamp to seek to, and the byte
        stamps = []  # of the frames
        kept = []
        pixels = 0
        is_damaged = False
        first_frame = None
        # The None at the end asks the decoder for the frames that it still holds.
        for number, packet in enumerate(chain(self._all_packets(), [None])):
            if packet is not None:
                timestamps.append(np.nan if packet.pts is None else packet.pts)
                if packet.is_keyframe and packet.pos is not None:
                    key_packets[number] = (packet.dts or 0, packet.pos)
                packet.pts = packet.dts = number
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.InvalidDataError:
                stamps.append(number)  # The lost frame keeps its place, and fails when it is read.
                is_damaged = True
                continue
            for frame in frames:
                if first_frame is None:
                    first_frame, layout = frame, layout_of(frame)
                stamps.append(number if frame.pts is None else frame.pts)
                pixels += frame.width * frame.height
                if pixels <= _KEPT_PIXELS:
                    kept.append(frame)

        if first_frame is None:
            state = 'it is truncated' if self._lacks_bytes else 'none of its frames can be decoded'
            raise BadFile(f'{state}; fetch it again')
        if pixels <= _KEPT_PIXELS and not is_damaged:
            self._kept = kept
        keys = [(0, 0, 0, 0)]
        if len(stamps) >= LONG_VIDEO and self._can_seek(first_frame):
            for number, stamp in enumerate(stamps):
                if number > 0 and stamp in key_packets:
                    keys.append((number, stamp, *key_packets[stamp]))
        times, duration, promised = self._timing(np.take(timestamps, stamps, mode='clip'))
        return FrameIndex(
            times, np.array(stamps), np.array(keys), duration, promised, layout, is_counted=True
        )

    def _frames_from(self, key: int, wanted: Sequence[int]) -> NumberedFrames:
        if self._kept:
            return enumerate(self._kept)
        first = wanted[0]
        # The frames just after a keyframe may refer to those before it.
        for earlier in range(key, max(0, key - _KEYFRAMES_TO_TRY), -1):
            frames = self._decode(self._packets_from(earlier))
            for frame in islice(frames, first - self.keyframes[earlier] + _DEEPEST_REORDERING):
                if frame.pts == self._index.stamps[first]:
                    return enumerate(chain([frame], frames), first)
        return enumerate(self._decode(self._packets_from(0)))

    def _packets_from(self, key: int) -> Iterator[av.Packet]:
        _, number, aim, byte = self._index.keys[key].tolist()
        packets = self._seek(aim, byte) if key else None
        if packets is None:
            self._rewind()
            packets = islice(self._all_packets(), number, None)
        for stamp, packet in enumerate(packets, number):
            packet.pts = packet.dts = stamp
            yield packet

    def _seek(self, aim: int, byte: int) -> Iterator[av.Packet] | None:
        """The packets from the keyframe at `byte`, or None if a seek to `aim` misses it."""
        with suppress(av.FFmpegError):
            self._container.seek(aim, stream=self._stream)
            packets = self._packets()
            for packet in packets:
                if packet.pos == byte and packet.is_keyframe:
                    return chain([packet], packets)
                if (packet.pos or 0) >= byte:
                    break
        return None
