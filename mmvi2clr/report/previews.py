"""Moving pictures for the page: strips of square frames, which CSS steps through."""

import base64
import io
from typing import Any

import numpy as np
import torch
from PIL import Image

from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.decoding.process import in_parallel
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.progress import track

_PREVIEW = ClipSpec(clip_len=10, frame_interval=3, size=96)
_BYTES_FOR_ALL = 15_000_000  # a third more as text
_QUALITIES = (70, 50, 30, 10, 0)
_TIMEOUT = 20
_MOST_FRAMES, _LARGEST_SIDE = 32, 128


def previews(paths: list[str]) -> list[dict[str, Any]]:
    """For each video the middle of it as a `strip`, or else its `error`."""
    reader = ClipReader(_PREVIEW, _TIMEOUT)
    max_bytes = _BYTES_FOR_ALL // len(paths)
    results = in_parallel(lambda path: strip(reader.read(path, None)[0], max_bytes), paths)
    return [
        {'error': result.reason} if isinstance(result, UnreadableVideo) else result
        for result in track(results, 'Making previews', len(paths))
    ]


def strip(frames: np.ndarray, max_bytes: int = 200_000) -> dict[str, Any]:
    """T square uint8 frames side by side, as `picture` (a data URL) and the number of `frames`."""
    frames = frames[:: -(-len(frames) // _MOST_FRAMES)]
    side = min(frames.shape[1], _LARGEST_SIDE)
    image = Image.fromarray(np.hstack(list(frames))).resize((side * len(frames), side))
    for quality in _QUALITIES:
        encoded = io.BytesIO()
        image.save(encoded, 'webp', quality=quality, method=2)
        if encoded.tell() <= max_bytes:
            break
    text = base64.b64encode(encoded.getvalue()).decode()
    return {'picture': f'data:image/webp;base64,{text}', 'frames': len(frames)}


def training_views(
    paths: list[str], config: dict[str, Any], background: float
) -> list[dict[str, Any] | None]:
    """Each video's `clip` and middle `frame` as training crops and augments them, if it can be."""
    options = dict(config['model'].get('data_preprocessor') or {})
    if options.pop('type', 'ClipPreprocessor') != 'ClipPreprocessor':
        return [None] * len(paths)  # a checkpoint never imports anything
    options.pop('_scope_', None)
    preprocessor = ClipPreprocessor(**options)
    preprocessor.background.fill_(background)
    reader = ClipReader(ClipSpec(**config['train_dataloader']['dataset']['clip']), _TIMEOUT)

    def as_pixels(clip: torch.Tensor) -> np.ndarray:
        pixels = (clip * preprocessor.std + preprocessor.mean).round().clamp(0, 255)
        return pixels.byte().permute(1, 2, 3, 0).numpy()

    def view(seed: int, clips: np.ndarray) -> dict[str, Any]:
        batch = {'index': torch.zeros(1), 'readable': torch.ones(1).bool(), 'error': ['']}
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            fed = preprocessor({**batch, 'inputs': torch.from_numpy(clips[None, :1])}, True)
        clip, frame = fed['clips'][0], fed['frames'][0, :, None]
        return {
            'clip': strip(as_pixels(clip)),
            'frame': strip(as_pixels(frame)),
            'motion': not torch.allclose(clip[:, clip.shape[1] // 2], frame[:, 0], atol=1e-3),
        }

    read = in_parallel(lambda seed: reader.read(paths[seed], seed), range(len(paths)), workers=1)
    return [
        None if isinstance(clips, UnreadableVideo) else view(seed, clips)
        for seed, clips in enumerate(read)
    ]
