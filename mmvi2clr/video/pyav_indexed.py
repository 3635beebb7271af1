"""Reading a video whose packets' timestamps can be trusted."""

from collections.abc import Iterator, Sequence, Set
from itertools import chain, dropwhile

import av
import numpy as np

from mmvi2clr.video.base import Miscounted
from mmvi2clr.video.colour import layout_of
from mmvi2clr.video.frame_index import FrameIndex
from mmvi2clr.video.pyav_reader import MATROSKA, MP4, NumberedFrames, PyAVVideo
from mmvi2clr.video.truncation import has_fragments

_LONGEST_EMPTY_MPEG4_PACKET = 8
_VP8_SHOW_FRAME = 0x10
_KEYFRAME = 1  # FFmpeg's flags of an index entry
_HIDDEN = 2


class IndexedVideo(PyAVVideo):
    """Numbers the frames by their packets' timestamps, and decodes from the nearest keyframe.

    Raises `Miscounted` as soon as the timestamps prove unfit for that. In MP4 and Matroska, which
    have one frame in a packet, H.264 frames that are neither wanted nor referred to are skipped.
    """

    def _make_index(self) -> FrameIndex:
        if self._is_avi and self._stream.codec_context.has_b_frames:
            raise Miscounted  # AVI stores no display times.
        packets = self._all_packets()
        first_packet = next(packets, None)
        if first_packet is None or not first_packet.is_keyframe:
            raise Miscounted
        shown = []
        key_stamps = []
        key_places = []  # in the order of decoding
        listed = self._listed(first_packet) or self._stamped(chain([first_packet], packets))
        for place, (stamp, flags) in enumerate(listed):
            if flags & _KEYFRAME:
                key_stamps.append(stamp)
                key_places.append(place)
            if not flags & _HIDDEN and stamp >= key_stamps[0]:
                shown.append(stamp)

        stamps = np.sort(shown)
        has_repeats = 0 in np.diff(stamps)
        goes_back = (np.diff(key_stamps) <= 0).any()  # as where recordings were joined end to end
        if not shown or has_repeats or goes_back:
            raise Miscounted
        key_numbers = stamps.searchsorted(key_stamps)
        keys = np.stack([key_numbers, key_stamps, key_stamps, np.zeros_like(key_stamps)], 1)

        frame = next(self._decode(iter([first_packet])), None)
        if frame is None:  # An edit list hides it.
            frame = next(self._decode(self._packets_from(keys, 0)), None)
        if frame is None or not self._can_seek(frame):
            raise Miscounted
        shows_all = len(shown) == self._stream.frames and not self._lacks_bytes
        has_closed_gops = key_numbers.tolist() == key_places
        is_regular = shows_all and has_closed_gops
        times, duration, promised = self._timing(stamps)
        layout = layout_of(frame)
        return FrameIndex(times, stamps, keys, duration, promised, layout, is_regular=is_regular)

    def _listed(self, first: av.Packet) -> list[tuple[int, int]]:
        """`_stamped` without reading the packets, where an MP4's own table is known to equal it."""
        decoder = self._stream.codec_context
        table = self._stream.index_entries
        is_whole = len(table) == self._stream.frames > 0 and not self._lacks_bytes
        if not (is_whole and self._container.format.name == MP4 and decoder.name == 'h264'):
            return []
        # The table has the times of decoding, which without B-frames are those of display.
        if decoder.has_b_frames or first.pts != table[0].timestamp or has_fragments(self._path):
            return []
        return [(entry.timestamp, entry.flags) for entry in table if entry.size]

    def _stamped(self, packets: Iterator[av.Packet]) -> Iterator[tuple[int, int]]:
        """Each packet's timestamp and flags."""
        codec = self._stream.codec_context.name
        for packet in packets:
            if packet.pts is None or _may_show_nothing(codec, packet):
                raise Miscounted
            yield packet.pts, _KEYFRAME * packet.is_keyframe + _HIDDEN * packet.is_discard

    def _packets_from(self, keys: np.ndarray, key: int) -> Iterator[av.Packet]:
        stamp = int(keys[key, 1])
        # Seeking in MPEG streams is approximate: aim one keyframe early, and skip packets.
        one_second = round(1 / (self._stream.time_base or 1))
        aim = int(keys[key - 1, 1]) if key else stamp - one_second
        try:
            self._container.seek(aim, stream=self._stream)
        except av.FFmpegError:
            self._rewind()
        return dropwhile(lambda packet: packet.pts != stamp, self._packets())

    def _frames_from(self, key: int, wanted: Sequence[int]) -> NumberedFrames:
        stamps = self._index.stamps
        first, first_stamp = self._index.keys[key, :2].tolist()
        packets = self._packets_from(self._index.keys, key)
        is_h264 = self._stream.codec_context.name == 'h264'
        if is_h264 and self._container.format.name in (MP4, MATROSKA):
            numbers = wanted
            wanted_stamps = set(stamps[list(wanted)].tolist())
            decoded = self._decode(self._skipping_unused(packets, wanted_stamps))
            frames = (each for each in decoded if each.pts is None or each.pts in wanted_stamps)
        else:
            numbers = range(first, self.length)
            decoded = self._decode(packets)
            frames = (each for each in decoded if each.pts is None or each.pts >= first_stamp)
        for number in numbers:
            frame = next(frames, None)
            if frame is None or frame.pts != stamps[number]:
                raise Miscounted
            yield number, frame

    def _skipping_unused(
        self, packets: Iterator[av.Packet], wanted: Set[int]
    ) -> Iterator[av.Packet]:
        """Tells the decoder to skip each unwanted packet, unless other frames refer to it."""
        for packet in packets:
            self._stream.codec_context.skip_frame = 'DEFAULT' if packet.pts in wanted else 'NONREF'
            yield packet


def _may_show_nothing(codec: str, packet: av.Packet) -> bool:
    if codec == 'vp8':
        return not memoryview(packet)[0] & _VP8_SHOW_FRAME
    return codec == 'mpeg4' and packet.size <= _LONGEST_EMPTY_MPEG4_PACKET
