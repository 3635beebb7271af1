"""What a recording's length or rotation costs: a training clip, and embedding it.

    python benchmarks/long_files.py MODEL VIDEO

The recordings repeat the first ten seconds of VIDEO, packet for packet, so that only their length
differs. Time and memory include the decoder process. Linux only.
"""

import argparse
import os
import resource
import struct
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import av
from decoding import cpu_seconds, decoder_processes
from joined import FPS, encode, frames_of
from measure import hardware, in_fresh_process

from mmvi2clr.apis import embed, load_pretrained
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.lists.videos import Videos

CLIPS = 150


def repeat(short: Path, target: Path, times: int) -> Path:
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


def flagged_as_portrait(upright: Path, target: Path) -> Path:
    """The same packets, with a quarter turn in the track's matrix, as a phone writes it."""
    content = bytearray(upright.read_bytes())
    struct.pack_into('>5i', content, content.rindex(b'tkhd') + 44, 0, 1 << 16, 0, -1 << 16, 0)
    target.write_bytes(content)
    return target


def clip_ms(paths: list[Path], window: float | None) -> float:
    """CPU milliseconds, in turns over the files, once each has been read."""
    reader = ClipReader(ClipSpec(32, 1, 128, decoder='pyav'))
    listed = [Videos(path, window=window).read().addresses() for path in paths]
    for addresses in listed:
        reader.read(addresses[0], 0)
    started = cpu_seconds()
    for seed, addresses in enumerate(islice(cycle(listed), CLIPS)):
        reader.read(addresses[seed * 7919 % len(addresses)], seed)
    return (cpu_seconds() - started) / CLIPS * 1e3


def embedding(model: str, path: Path) -> tuple[float, float, float]:
    """Seconds, and the peak megabytes of this process and of its decoder."""
    loaded = load_pretrained(model)
    started = time.perf_counter()
    embed(loaded, path, window=2, hop=1, num_workers=0)
    seconds = time.perf_counter() - started
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3, decoders_peak()


def decoders_peak() -> float:
    """In megabytes."""
    statuses = [(each / 'status').read_text() for each in decoder_processes()]
    return sum(int(status.split('VmHWM:')[1].split()[0]) for status in statuses) / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('video')
    args = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ['MMVI2CLR_CACHE'] = Path(name), name
        encode(
            short := folder / 'short.mp4',
            islice(cycle(frames_of(args.video)), 10 * FPS),
            (340, 256),
        )
        hours = [repeat(short, folder / 'hour.mp4', 360)]
        for number in range(11):  # more than a decoder keeps open
            hours.append(folder / f'hour_{number}.mp4')
            hours[-1].hardlink_to(hours[0])
        for window in (None, 2):
            cases = {'10 s': [short], 'an hour': hours[:1], '12 hours in turn': hours}
            cases['a minute'] = [minute := repeat(short, folder / 'minute.mp4', 6)]
            cases['as a portrait'] = [flagged_as_portrait(minute, folder / 'portrait.mp4')]
            costs = {
                name: in_fresh_process(clip_ms, paths, window) for name, paths in cases.items()
            }
            shown = (
                f'{name} {ms:.1f} ms ({ms / costs["10 s"]:.2f}x)' for name, ms in costs.items()
            )
            print(f'A clip, window {window}: {", ".join(shown)}', flush=True)
        runs = {
            n: in_fresh_process(embedding, args.model, repeat(short, folder / f'{n}.mp4', 6 * n))
            for n in (3, 30)
        }
        for minutes, (seconds, own, decoder) in runs.items():
            print(
                f'Embedding {minutes} min: {seconds:.1f} s ({seconds / runs[3][0]:.1f}x), '
                f'{own:.0f} MB, and {decoder:.0f} MB in the decoder'
            )


if __name__ == '__main__':
    main()
