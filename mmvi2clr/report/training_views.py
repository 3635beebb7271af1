"""The augmented clips that a run trains on, as pictures for its report."""

from typing import Any

import torch
from mmengine.registry import MODELS
from torch.utils.data import default_collate

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.dataset import ClipSource
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.report.previews import TIMEOUT, strip
from mmvi2clr.utils.errors import InputError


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
    source = ClipSource(ClipSpec(**clip), TIMEOUT)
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
