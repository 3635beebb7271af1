"""Motion pooling beside plain pooling: its scores on frozen and panned videos.

    python benchmarks/pooling.py ucf10/val.txt --groups '^v_.+_g[0-9]+'

Each video queries those of other sources. The changed videos are written and decoded as files.
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np

from mmvi2clr.apis import load_pretrained
from mmvi2clr.config.encoder_spec import FPS
from mmvi2clr.evaluation import score
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models import MeanPooling, MotionPooling
from mmvi2clr.video.writing import write_video


def frozen(frames: np.ndarray) -> np.ndarray:
    return frames[len(frames) // 2][None].repeat(8, 0)


def panned(frames: np.ndarray) -> np.ndarray:
    """A window of three quarters of the width goes to and fro, at two pixels a frame."""
    travel = frames.shape[2] // 4
    width = frames.shape[2] - travel
    lefts = abs(2 * np.arange(len(frames)) % (2 * travel) - travel)
    return np.stack(
        [each[:, left : left + width] for each, left in zip(frames, lefts, strict=True)]
    )


def rewrite(paths: list[str], change, folder: Path) -> list[str]:
    written = []
    for number, path in enumerate(paths):
        with av.open(path) as file:
            frames = np.stack([each.to_ndarray(format='rgb24') for each in file.decode(video=0)])
        written.append(str(folder / f'{change.__name__}_{number}.mp4'))
        write_video(Path(written[-1]), change(frames))
    return written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a labelled list')
    parser.add_argument('--groups', help='the part of a name that is its source')
    parser.add_argument('--model', default='hf-hub:facebook/dinov2-small')
    args = parser.parse_args()
    videos = Videos(args.videos, groups=args.groups).read()
    paths = list(videos.addresses())
    labels = np.unique(videos.label_names(), return_inverse=True)[1]
    sources = np.unique(videos.source_names(), return_inverse=True)[1]
    pretrained = load_pretrained(args.model)

    with tempfile.TemporaryDirectory() as folder:
        for change in (frozen, panned):
            files = rewrite(paths, change, Path(folder))
            for pooling in (MeanPooling(), MotionPooling(fps=FPS)):
                pretrained.model.pooling = pooling
                features = Encoder.loaded(pretrained).features(files)[0]['image']
                found = score(features, labels, sources, np.ones(len(files), bool), ks=[1])
                scores = ', '.join(f'{name} {value:.1f}' for name, value in found.items())
                print(f'{change.__name__}, {type(pooling).__name__}: {scores}')


if __name__ == '__main__':
    main()
