"""Every other video, through PyAV: by timestamp where those can be trusted, else by counting."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, islice, takewhile
from typing import Any

import av
import numpy as np

from mmvi2clr.utils.cache import cache_key
from mmvi2clr.utils.compat import ignoring_bad_tags
from mmvi2clr.video.base import (
    DEFAULT_FPS,
    LONG,
    BadFile,
    Miscounted,
    Picture,
    TimedVideo,
    check_size,
)
from mmvi2clr.video.child import heartbeat
from mmvi2clr.video.containers import lacks_bytes
from mmvi2clr.video.frame_index import FrameIndex, recall, remember
from mmvi2clr.video.pixels import HLG, ORDINARY_MATRICES, PQ, Converter, layout_of

Numbered = Iterator[tuple[int, av.VideoFrame]]

_KEPT_PIXELS = 32 << 20
_LONGEST_EMPTY_MPEG4_PACKET = 8
_DEEPEST_REORDERING = 64
_READ_AHEAD = 8  # frames that the decoder may already hold, which a seek would throw away
_ONE_FRAME_A_PACKET = ('mov,mp4,m4a,3gp,3g2,mj2', 'matroska,webm')


def open_indexed(path: str) -> TimedVideo:
    index = recall(cache_key(path))
    return (CountedVideo if index and index.is_counted else IndexedVideo)(path, index)


def needs_conversion(path: str) -> bool:
    """Whether its pixels are not square or its colours not SDR's, which decord would ignore."""
    container, stream = _open(path)
    with container:
        decoder = stream.codec_context
        is_odd = decoder.color_trc in (PQ, HLG) or decoder.colorspace not in ORDINARY_MATRICES
        return is_odd or _pixel_aspect(stream) != 1


def _pixel_aspect(stream: Any) -> float:
    """Scalers leave ratios such as 4096:4083 behind, which are not worth a resampling."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return 1 if abs(aspect - 1) < 0.01 else aspect


def refusal(error: av.FFmpegError, path: str) -> BadFile:
    if not isinstance(error, av.InvalidDataError | av.EOFError):
        return BadFile(f'FFmpeg cannot read it ({error.strerror}); convert it to H.264 in MP4')
    state = 'truncated' if lacks_bytes(path) else 'damaged or not a video'
    return BadFile(f'it is {state} ({error.strerror}); fetch it again')


def _open(path: str) -> tuple[Any, Any]:
    """The container, and the stream that a player would choose."""
    # A playlist posing as a video must not reach the network.
    container = av.open(
        path, container_options={'protocol_whitelist': 'file'}, **ignoring_bad_tags(av.__version__)
    )
    marks = av.stream.Disposition
    streams = [s for s in container.streams.video if not s.disposition & marks.attached_pic]
    if not streams:
        raise BadFile('it has no video stream; leave it out')

    def rank(stream: Any) -> tuple[bool, int]:
        decoder = stream.codec_context
        return bool(stream.disposition & marks.default), decoder and decoder.width or 0

    stream = max(streams, key=rank)
    if stream.codec_context is None:
        raise BadFile('FFmpeg has no decoder for its codec; convert it to H.264')
    stream.codec_context.thread_count = 1
    check_size(stream.codec_context.width, stream.codec_context.height)
    return container, stream


class _PyAVVideo(TimedVideo):
    def __init__(self, path: str, index: FrameIndex | None = None) -> None:
        self._path = path
        self._container, self._stream = _open(path)
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_FPS)
        self._is_avi = self._container.format.name == 'avi'
        if index is None:
            index = self._make_index()
            remember(cache_key(path), index)
        self._stamps, self._keys = index.stamps, index.keys
        self.keyframes = index.keys[:, 0].tolist()
        self.times, self.length = index.times, len(index.times)
        self.duration, self.promised = float(index.duration), float(index.promised)
        self._convert = Converter(index.layout, _pixel_aspect(self._stream))
        self.size, self.stored_size = self._convert.size, self._convert.stored_size

    @abstractmethod
    def _make_index(self) -> FrameIndex: ...

    @abstractmethod
    def _numbered(self, key: int, wanted: Sequence[int]) -> Numbered:
        """Frames in order, from that keyframe or before it. Only `wanted` are sure to come."""

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        frames: Numbered = iter(())
        position = -1  # of the next frame to come out
        keys = self._keys[:, 0].searchsorted(indices, 'right') - 1
        for place, (number, key) in enumerate(zip(indices, keys.tolist(), strict=True)):
            try:
                if position < 0 or self._keys[key, 0] > position + _READ_AHEAD:
                    frames = self._numbered(key, indices[place:])
                while position <= number:
                    found, frame = next(frames)
                    position = found + 1
                    if frame.is_corrupt:
                        self.concealed = [*self.concealed[:99], found]
            except (av.InvalidDataError, StopIteration) as error:
                where = f'frame {number} ({self.times[number]:.2f} s)'
                raise BadFile(f'it is damaged at or just before {where}; fetch it again') from error
            yield Picture(partial(self._convert, frame), partial(self._convert.planes, frame))

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self._container.demux(self._stream):
            heartbeat()
            if packet.size:
                yield packet

    def _whole_packets(self) -> Iterator[av.Packet]:
        """From the first keyframe, and up to where the file is cut, if it is."""
        self._is_short, self._count = lacks_bytes(self._path), 0
        for packet in dropwhile(lambda packet: not packet.is_keyframe, self._packets()):
            if self._is_short and packet.is_corrupt:
                self._count = -1
                return
            self._count += 1
            yield packet

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            yield from self._stream.codec_context.decode(packet)

    def _rewind(self) -> None:
        self.close()
        self._container, self._stream = _open(self._path)

    def _clock(self, stamps: np.ndarray) -> tuple[np.ndarray, float, float]:
        """Frames' times from their timestamps (NaN for none), the duration, and any promise."""
        seconds = stamps * float(self._stream.time_base or 1)
        if self._is_avi:  # It stores no display times, but keeps the gaps of dropped frames.
            seconds = np.sort(seconds)
        steps = np.diff(seconds)
        usual = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / self.fps
        began = self._container.start_time
        lead = 0 if self._is_avi or began is None else np.nan_to_num(seconds[0] - began / 1e6)
        times = np.cumsum([max(0, round(lead, 5)), *np.where(steps > 0, steps, usual)]).round(6)
        duration, stated = round(times[-1] + usual, 6), (self._container.duration or 0) / 1e6
        if self._is_avi:  # FFmpeg scales a cut AVI's duration down.
            stated = self._stream.frames / self.fps
        is_listed = self._stream.frames and not self._is_avi
        lost = self._count < self._stream.frames if is_listed else duration < stated - 1.5 * usual
        is_cut = self._is_short and (lost or self._count < 0)
        return times, duration, max(stated, duration) if is_cut else 0.0

    def close(self) -> None:
        self._container.close()


class IndexedVideo(_PyAVVideo):
    """Numbers the frames by their packets' timestamps, and decodes from the nearest keyframe.

    Raises `Miscounted` as soon as the timestamps prove unfit for that. If the container vouches
    for them, H.264 frames that are neither wanted nor referred to are never decoded.
    """

    def _make_index(self) -> FrameIndex:
        decoder = self._stream.codec_context
        if self._is_avi and decoder.has_b_frames:
            raise Miscounted  # AVI stores no display times.
        shown, keys, first = [], [], None
        for packet in self._whole_packets():
            if packet.pts is None or _may_show_nothing(decoder.name, packet):
                raise Miscounted
            first = packet if first is None else first
            if packet.is_keyframe:
                keys.append(packet.pts)
            if not packet.is_discard and packet.pts >= keys[0]:
                shown.append(packet.pts)
        stamps = np.sort(shown)
        # Keyframes go back in time where recordings were joined end to end.
        if first is None or not shown or 0 in np.diff(stamps) or (np.diff(keys) <= 0).any():
            raise Miscounted
        self._keys = np.stack([stamps.searchsorted(keys), keys, keys, np.zeros_like(keys)], 1)
        frame = next(self._decode(iter([first])), None)
        frame = frame or next(self._decode(self._packets_from(0)), None)  # An edit list hides it.
        if frame is None:
            raise Miscounted
        times, duration, promised = self._clock(stamps)
        return FrameIndex(times, stamps, self._keys, duration, promised, False, layout_of(frame))

    def _packets_from(self, key: int) -> Iterator[av.Packet]:
        # Seeking in MPEG streams is approximate: aim one keyframe early, and skip packets.
        stamp, second = int(self._keys[key, 1]), round(1 / (self._stream.time_base or 1))
        aim = int(self._keys[key - 1, 1]) if key else stamp - second
        try:
            self._container.seek(aim, stream=self._stream)
        except av.FFmpegError:
            self._rewind()
        return dropwhile(lambda packet: packet.pts != stamp, self._packets())

    def _numbered(self, key: int, wanted: Sequence[int]) -> Numbered:
        packets, only = self._packets_from(key), None
        is_h264 = self._stream.codec_context.name == 'h264'
        if is_h264 and self._container.format.name in _ONE_FRAME_A_PACKET:
            only = set(self._stamps[list(wanted)].tolist())
            packets = self._sparing(packets, only)
        first, first_stamp = self._keys[key, :2].tolist()
        frames = (
            frame
            for frame in self._decode(packets)
            if frame.pts is None or (frame.pts in only if only else frame.pts >= first_stamp)
        )
        for number in wanted if only else range(first, self.length):
            frame = next(frames, None)
            if frame is None or frame.pts != self._stamps[number]:
                raise Miscounted
            yield number, frame

    def _sparing(self, packets: Iterator[av.Packet], wanted: Set[int]) -> Iterator[av.Packet]:
        for packet in packets:
            self._stream.codec_context.skip_frame = 'DEFAULT' if packet.pts in wanted else 'NONREF'
            yield packet


def _may_show_nothing(codec: str, packet: av.Packet) -> bool:
    if codec == 'vp8':
        return not memoryview(packet)[0] & 0x10  # The show_frame bit.
    return codec == 'mpeg4' and packet.size <= _LONGEST_EMPTY_MPEG4_PACKET


class CountedVideo(_PyAVVideo):
    """Numbers the frames by decoding them all, which is always right. Keeps a short video's.

    Each packet is stamped with its number, so that a frame is known again after a seek.
    """

    _kept: Sequence[av.VideoFrame] = ()

    def _make_index(self) -> FrameIndex:
        timestamps, key_packets, stamps, kept = [], {}, [], []
        layout, pixels = None, 0
        for number, packet in enumerate(chain(self._whole_packets(), [None])):
            if packet is not None:
                timestamps.append(np.nan if packet.pts is None else packet.pts)
                if packet.is_keyframe and packet.pos is not None:
                    key_packets[number] = (packet.dts or 0, packet.pos)
                packet.pts = packet.dts = number
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.InvalidDataError:
                stamps.append(number)  # The lost frame keeps its place, and fails when it is read.
                pixels = _KEPT_PIXELS + 1
                continue
            for frame in frames:
                layout = layout_of(frame) if layout is None else layout
                stamps.append(number if frame.pts is None else frame.pts)
                pixels += frame.width * frame.height
                if pixels <= _KEPT_PIXELS:
                    kept.append(frame)
        if layout is None:
            state = 'it is truncated' if self._is_short else 'none of its frames can be decoded'
            raise BadFile(f'{state}; fetch it again')
        self._kept = kept if pixels <= _KEPT_PIXELS else ()
        keys = [(0, 0, 0, 0)]
        if len(stamps) >= LONG:
            places = ((at, stamp) for at, stamp in enumerate(stamps) if at and stamp in key_packets)
            keys += [(at, stamp, *key_packets[stamp]) for at, stamp in places]
        times, duration, promised = self._clock(np.take(timestamps, stamps, mode='clip'))
        return FrameIndex(times, np.array(stamps), np.array(keys), duration, promised, True, layout)

    def _numbered(self, key: int, wanted: Sequence[int]) -> Numbered:
        if self._kept:
            return enumerate(self._kept)
        # The frames just after a keyframe may refer to those before it.
        for earlier in range(key, max(0, key - 3), -1):
            frames, stamp = self._decode(self._packets_from(earlier)), self._stamps[wanted[0]]
            for frame in islice(frames, wanted[0] - self._keys[earlier, 0] + _DEEPEST_REORDERING):
                if frame.pts == stamp:
                    return enumerate(chain([frame], frames), wanted[0])
        return enumerate(self._decode(self._packets_from(0)))

    def _packets_from(self, key: int) -> Iterator[av.Packet]:
        _, number, aim, place = self._keys[key].tolist()
        first = None
        if key:
            with suppress(av.FFmpegError):
                self._container.seek(aim, stream=self._stream)
                packets = self._packets()
                before = takewhile(lambda packet: (packet.pos or 0) <= place, packets)
                first = next((packet for packet in before if packet.pos == place), None)
        if first is not None and first.is_keyframe:
            packets = chain([first], packets)
        else:
            self._rewind()
            packets = islice(self._whole_packets(), number, None)
        for stamp, packet in enumerate(packets, number):
            packet.pts = packet.dts = stamp
            yield packet
