"""The record of what computes some features, by which stale ones are recognised.

Code is recorded by what it computes for two made-up videos. So a change to your own component or
to a library counts if it changes the features, and an edit elsewhere does not.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.features.passes import stack_views
from mmvi2clr.models.pretrained import Network, Pretrained
from mmvi2clr.utils.provenance import Record

_NUMBERS_PER_STREAM = 16


def record_of(pretrained: Pretrained, num_clips: int) -> Record:
    """Of all the features that `embed` computes with this network."""
    model = pretrained.model
    return {
        'weights': _digest(model),
        'pooling': _settings(getattr(model, 'pooling', None)),
        'inputs': _describe(pretrained.views(num_clips)),
        'code': _trial(model, pretrained.views(1), lambda x: pretrained.features(x).values()),
    }


def stills_record(model: Network, specs: Mapping[str, ClipSpec]) -> Record:
    """Of a frozen image encoder's features, which are the same inside a run and on its own."""
    return {
        'weights': _digest(model.image_backbone, model.pooling),
        'pooling': _settings(model.pooling),
        'inputs': _describe(specs),
        'code': _trial(model, specs, lambda views: [model.encode_stills(views)]),
    }


def _digest(*modules: nn.Module) -> str:
    digest = hashlib.sha256()
    for module in modules:
        for tensor in module.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]


def _settings(component: nn.Module | None) -> str:
    """A setting may matter only for videos that are unlike the made-up ones."""
    if component is None:
        return ''
    settings = {
        name: value
        for name, value in vars(component).items()
        if isinstance(value, int | float | str | tuple | list) and name != 'training'
    }
    public = {name: value for name, value in sorted(settings.items()) if not name.startswith('_')}
    return f'{type(component).__name__} {public}'


def _describe(specs: Mapping[str, ClipSpec]) -> str:
    options = {name: [spec.num_clips, spec.fixed_view_options()] for name, spec in specs.items()}
    return json.dumps(options, sort_keys=True)


@torch.no_grad()
def _trial(
    model: nn.Module,
    specs: Mapping[str, ClipSpec],
    compute: Callable[[dict[str, Tensor]], Iterable[Tensor]],
) -> str:
    """A few random projections of each of the outputs for the made-up videos."""
    videos = [
        {name: clips_of(frames, spec) for name, spec in specs.items()}
        for frames in _made_up_videos()
    ]
    device = next(model.parameters()).device
    views = {name: view.to(device) for name, view in stack_views(videos).items()}
    projections = []
    for output in compute(views):
        values = output.flatten().cpu().double().numpy()
        directions = np.random.RandomState(0).randn(_NUMBERS_PER_STREAM, len(values))
        projections.append([float(f'{each:.6g}') for each in directions @ values])
    return json.dumps(projections)


def _made_up_videos() -> list[np.ndarray]:
    """A square that crosses a still pattern, and the same under a camera that pans."""
    pattern = np.random.RandomState(0).randint(256, size=(12, 16, 3)).astype(np.uint8)
    steady = np.stack([pattern.repeat(8, 0).repeat(8, 1)] * 40)
    for number, frame in enumerate(steady):
        frame[30:60, 2 * number : 2 * number + 30] = (250, 200, 40)
    panned = np.stack([np.roll(frame, -number, 1) for number, frame in enumerate(steady)])
    return [steady, panned]
