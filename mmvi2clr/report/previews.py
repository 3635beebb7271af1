"""Moving pictures for the page: strips of square frames, which CSS steps through."""

import base64
import io
from typing import Any

import numpy as np
import torch
from mmengine.registry import MODELS
from PIL import Image
from torch.utils.data import default_collate

from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.dataset import ClipSource
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.progress import track
from mmvi2clr.video.process import in_parallel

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


def training_views(paths: list[str], config: dict[str, Any]) -> list[dict[str, Any] | None]:
    """For each readable video, the views that the run trains on, by their captions."""
    try:
        settings = safe_to_build(config['model'].get('data_preprocessor') or {}, 'the checkpoint')
    except InputError:
        return [None] * len(paths)  # a checkpoint never imports anything
    preprocessor = MODELS.build({'type': 'ClipPreprocessor', **settings})
    if type(preprocessor) is not ClipPreprocessor:
        return [None] * len(paths)
    clip = {**config['train_dataloader']['dataset']['clip'], 'num_clips': 1}
    source = ClipSource(clip, _TIMEOUT)
    batch = default_collate([source.sample(path, seed, seed) for seed, path in enumerate(paths)])
    motion = (config.get('default_hooks') or {}).get('motion') or {}
    swaps = preprocessor.swap_prob > 0

    def preprocessed(background: float, swap_prob: float) -> dict[str, torch.Tensor]:
        preprocessor.background.fill_(background)
        preprocessor.swap_prob = swap_prob
        with torch.random.fork_rng([]):
            torch.manual_seed(0)  # so that a video's views differ in their background alone
            return preprocessor(batch, True)

    plain = preprocessed(1, 0)
    clips = {'clip': plain['clips']}
    if motion.get('hold') or motion.get('fade'):
        clips['motion view'] = preprocessed(0, 0)['clips']
    if swaps:
        clips['swapped background'] = preprocessed(1, 1)['clips']
    pixels = {name: each * preprocessor.std + preprocessor.mean for name, each in clips.items()}
    if not config['model'].get('stills'):
        frames = plain['frames'][:, :, None]
        pixels['middle frame'] = frames * preprocessor.image_std + preprocessor.image_mean

    def shown(clip: torch.Tensor) -> dict[str, Any]:
        return strip(clip.round().clamp(0, 255).byte().permute(1, 2, 3, 0).numpy())

    return [
        None if error else {name: shown(each[row]) for name, each in pixels.items()}
        for row, error in enumerate(batch['error'])
    ]
