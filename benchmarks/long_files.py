"""Shared by the benchmarks: long recordings, and the memory of their decoders (Linux)."""

import os
from pathlib import Path

import av


def repeat(short: Path, target: Path, times: int) -> Path:
    """Repeats a video of ten seconds, packet for packet."""
    with av.open(str(target), 'w') as out:
        for turn in range(times):
            with av.open(str(short)) as source:
                video = source.streams.video[0]
                stream = out.streams[0] if turn else out.add_stream_from_template(video)
                shift = turn * round(10 / video.time_base)
                for packet in (each for each in source.demux(video) if each.size):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    out.mux(packet)
    return target


def decoders_peak() -> float:
    """In megabytes."""
    children = Path(f'/proc/self/task/{os.getpid()}/children').read_text().split()
    statuses = [Path('/proc', child, 'status').read_text() for child in children]
    return sum(int(status.split('VmHWM:')[1].split()[0]) for status in statuses) / 1e3
