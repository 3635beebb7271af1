"""What PyAV's two ways of numbering frames share: by their timestamps, and by counting them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile
from typing import Any

import av
import numpy as np

from mmvi2clr.utils.compat import ignoring_bad_tags
from mmvi2clr.video.base import DEFAULT_FPS, LONG_VIDEO, BadFile, Picture, TimedVideo, check_size
from mmvi2clr.video.child import heartbeat
from mmvi2clr.video.colour import Converter, deep_grey_values, has_ordinary_colours, is_deep_grey
from mmvi2clr.video.contrast import range_in_use
from mmvi2clr.video.frame_index import FrameIndex, save_index
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.truncation import lacks_bytes

NumberedFrames = Iterator[tuple[int, av.VideoFrame]]

MP4 = 'mov,mp4,m4a,3gp,3g2,mj2'
MATROSKA = 'matroska,webm'
_READ_AHEAD = 8  # frames that the decoder may already hold, which a seek would throw away
_MOST_CONCEALED = 100
# The decoders that, from a keyframe on, give the pixels of a decoding from the start.
_RESTARTING = frozenset([
    'av1', 'ffv1', 'flv', 'h263', 'h264', 'hevc', 'libdav1d', 'mpeg1video', 'mpeg2video', 'mpeg4',
    'msmpeg4', 'msmpeg4v2', 'theora', 'vc1', 'vp6f', 'vp8', 'vp9', 'wmv1', 'wmv2', 'wmv3',
])  # fmt: skip


def explain_failure(error: av.FFmpegError, path: str) -> BadFile:
    if not isinstance(error, av.InvalidDataError | av.EOFError):
        return BadFile(f'FFmpeg cannot read it ({error.strerror}); convert it to H.264 in MP4')
    state = 'truncated' if lacks_bytes(path) else 'damaged or not a video'
    return BadFile(f'it is {state} ({error.strerror}); fetch it again')


class PyAVVideo(TimedVideo):
    """A subclass makes the index of the frames, and decodes from a keyframe in it."""

    def __init__(self, path: str, index: FrameIndex | None = None) -> None:
        self._path = path
        self._open()
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_FPS)
        self._is_avi = self._container.format.name == 'avi'
        if index is None:
            index = self._make_index()
            save_index(cache_key(path), index)
        self._index = index
        self.keyframes = index.keys[:, 0].tolist()
        self.times = index.times
        self.length = len(index.times)
        self.duration = float(index.duration)
        self.promised = float(index.promised)
        self._converter = Converter(index.layout, _pixel_aspect(self._stream))
        self.size = self._converter.size
        self.stored_size = self._converter.stored_size

    @abstractmethod
    def _make_index(self) -> FrameIndex: ...

    @abstractmethod
    def _frames_from(self, key: int, wanted: Sequence[int]) -> NumberedFrames:
        """Frames in order, from that keyframe or before it. Only `wanted` are sure to come."""

    @property
    def _restarts_at_keyframes(self) -> bool:
        decoder = self._stream.codec_context
        return decoder.codec.intra_only or decoder.name in _RESTARTING

    def _can_seek(self, frame: av.VideoFrame) -> bool:
        """Whether a seek is known to lose nothing. A palette, for one, comes only at the start."""
        return self._restarts_at_keyframes and not frame.format.has_palette

    @property
    def is_plain_h264(self) -> bool:
        """Whether decord reads it correctly. It ignores rotation, pixel shapes and HDR."""
        decoder = self._stream.codec_context
        return bool(
            self._container.format.name == MP4
            and decoder.codec_tag == 'avc1'
            and self.num_tracks == 1
            and self.length < LONG_VIDEO
            and self._index.is_regular
            and self._converter.is_upright
            and _pixel_aspect(self._stream) == 1
            and has_ordinary_colours(decoder)
            and not self._changes_settings()
        )

    def _changes_settings(self) -> bool:
        self._rewind()
        return any(packet.has_sidedata('new_extradata') for packet in self._packets())

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        converter = self._converter
        if is_deep_grey(self._stream.codec_context.format) and converter.grey_range is None:
            converter.grey_range = range_in_use(self._path, self.length, self._grey_values)
        for frame in self._decoded(indices):
            yield Picture(partial(converter.to_rgb, frame), partial(converter.planes, frame))

    def _grey_values(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return map(deep_grey_values, self._decoded(indices))

    def _decoded(self, indices: Sequence[int]) -> Iterator[av.VideoFrame]:
        """Those frames, with a seek wherever one saves decoding."""
        frames: NumberedFrames = iter(())
        position = -1  # of the next frame to come out
        keys = self._index.keys[:, 0].searchsorted(indices, 'right') - 1
        for place, (number, key) in enumerate(zip(indices, keys.tolist(), strict=True)):
            try:
                if position < 0 or self.keyframes[key] > position + _READ_AHEAD:
                    frames = self._frames_from(key, indices[place:])
                while position <= number:
                    found, frame = next(frames)
                    position = found + 1
                    if frame.is_corrupt and len(self.concealed) < _MOST_CONCEALED:
                        self.concealed = [*self.concealed, (found, self.times[found])]
            except (av.InvalidDataError, StopIteration) as error:
                where = f'frame {number} ({self.times[number]:.2f} s)'
                raise BadFile(f'it is damaged at or just before {where}; fetch it again') from error
            yield frame

    def _open(self) -> None:
        """Opens the container, and the stream that a player would choose."""
        self._container: Any = av.open(
            self._path,
            # A playlist posing as a video must not reach the network.
            container_options={'protocol_whitelist': 'file'},
            **ignoring_bad_tags(av.__version__),
        )
        cover_art = av.stream.Disposition.attached_pic
        streams = [
            each for each in self._container.streams.video if not each.disposition & cover_art
        ]
        if not streams:
            raise BadFile('it has no video stream; leave it out')
        self.num_tracks = len(streams)
        self._stream: Any = max(streams, key=_preference)
        decoder = self._stream.codec_context
        if decoder is None:
            raise BadFile('FFmpeg has no decoder for its codec; convert it to H.264')
        decoder.thread_count = 1
        check_size(decoder.width, decoder.height)

    def _rewind(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        self._container.close()

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self._container.demux(self._stream):
            heartbeat()
            if packet.size:
                yield packet

    def _all_packets(self) -> Iterator[av.Packet]:
        """From the first keyframe, and up to where the file is cut, if it is."""
        self._lacks_bytes = lacks_bytes(self._path)
        self._ends_inside_a_packet = False
        self._num_packets = 0
        packets = self._packets()
        if self._restarts_at_keyframes:  # Other codecs may mark none.
            packets = dropwhile(lambda packet: not packet.is_keyframe, packets)
        for packet in packets:
            if self._lacks_bytes and packet.is_corrupt:
                self._ends_inside_a_packet = True
                return
            self._num_packets += 1
            yield packet

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            yield from self._stream.codec_context.decode(packet)
        yield from self._stream.codec_context.decode(None)  # the frames that it still holds

    def _timing(self, timestamps: np.ndarray) -> tuple[np.ndarray, float, float]:
        """`times`, `duration` and `promised`, from the frames' timestamps (NaN for none)."""
        seconds = timestamps * float(self._stream.time_base or 1)
        if self._is_avi:  # It stores no display times, but keeps the gaps of dropped frames.
            seconds = np.sort(seconds)
        steps = np.diff(seconds)
        is_known = steps > 0
        usual = float(np.median(steps[is_known])) if is_known.any() else 1 / self.fps
        first = 0.0
        if not self._is_avi and self._container.start_time is not None:
            late = np.nan_to_num(seconds[0] - self._container.start_time / av.time_base)
            first = max(0, round(late, 5))
        times = np.cumsum([first, *np.where(is_known, steps, usual)]).round(6)
        duration = round(times[-1] + usual, 6)
        return times, duration, self._promised(duration, usual)

    def _promised(self, duration: float, usual_step: float) -> float:
        """The duration that the header states if frames are cut off, and else 0."""
        if not self._lacks_bytes:
            return 0.0
        if self._is_avi:  # FFmpeg scales a cut AVI's duration down.
            stated = self._stream.frames / self.fps
        else:
            stated = (self._container.duration or 0) / av.time_base
        if self._stream.frames and not self._is_avi:
            lacks_frames = self._num_packets < self._stream.frames
        else:
            lacks_frames = duration < stated - 1.5 * usual_step
        return max(stated, duration) if lacks_frames or self._ends_inside_a_packet else 0.0


def _preference(stream: Any) -> tuple[bool, int]:
    """A stream that is marked as the default comes first, and then the widest."""
    is_default = bool(stream.disposition & av.stream.Disposition.default)
    width = stream.codec_context.width if stream.codec_context else 0
    return is_default, width


def _pixel_aspect(stream: Any) -> float:
    """Scalers leave ratios such as 4096:4083 behind, which are not worth a resampling."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return 1 if abs(aspect - 1) < 0.01 else aspect
