"""The record of what makes some rows, by which stale or foreign ones are recognised."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.features.user_code import user_code

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mmvi2clr.models.pretrained import Network, Pretrained

Record = dict[str, str]
"""A text for each of 'weights', 'pooling', 'inputs', 'normalisation' and 'source'.

An empty record says nothing. The precision is no part of it: rows in either go together.
"""


def what_differs(first: Record, second: Record) -> str:
    """The first part in which two records differ, or '' if none is known to."""
    # Files of earlier releases have a trial's outputs as 'code', which vary with the device.
    shared = (part for part in first if part in second and part != 'code')
    return next((part for part in shared if first[part] != second[part]), '')


@dataclass(frozen=True)
class Description:
    """All that a pass needs to know of a network besides its layers, as plain data.

    Attributes:
        made_by: The record that stored embeddings and classifiers keep.
        rows_key: Names the cache of its rows. It adds every layer's settings to the record, which
            a library's next release may spell otherwise.
        stills_key: The same for its frozen image encoder's features, if it has one.
        widths: Of the 'video', 'image' and 'joint' features.
        video_share: The video encoder's weight, or None if a head has learnt the joint features.
        views: The options of each `ClipSpec` that it reads, by name.
        still_views: The names of those that only the frozen image encoder needs.
    """

    made_by: Record
    rows_key: Record
    stills_key: Record
    widths: dict[str, int]
    video_share: float | None
    views: dict[str, dict[str, Any]]
    still_views: list[str]

    @classmethod
    def of(cls, pretrained: 'Pretrained', num_clips: int) -> 'Description':
        model = pretrained.model
        views = pretrained.views(num_clips)
        still_views = pretrained.still_views()
        made_by = {
            'weights': _weights_digest(model),
            'pooling': _settings(getattr(model, 'pooling', None)),
            'inputs': _inputs(views),
            'normalisation': _normalisation(pretrained),
            'source': user_code(model)[0],
        }
        return cls(
            made_by=made_by,
            rows_key=made_by | {'layers': _layers_digest(model)},
            stills_key=stills_key(model, still_views) if still_views else {},
            widths=dict(pretrained.widths),
            video_share=pretrained.video_share,
            views={name: asdict(spec) for name, spec in views.items()},
            still_views=list(still_views),
        )

    @property
    def clip_specs(self) -> dict[str, ClipSpec]:
        return {name: ClipSpec(**options) for name, options in self.views.items()}


def stills_key(model: 'Network', specs: Mapping[str, ClipSpec]) -> Record:
    """Runs with one teacher share it with each other, and with that teacher on its own."""
    parts = (model.image_backbone, model.pooling)
    normaliser: Any = getattr(model, 'data_preprocessor', model)
    return {
        'weights': _weights_digest(*parts),
        'layers': _layers_digest(*parts),
        'inputs': _inputs(specs),
        'normalisation': _tensors_digest([normaliser.image_mean, normaliser.image_std]),
        'source': user_code(*parts)[0],
    }


def _weights_digest(*modules: 'nn.Module') -> str:
    return _tensors_digest(tensor for each in modules for tensor in each.state_dict().values())


def _tensors_digest(tensors: Iterable['Tensor']) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]


def _layers_digest(*modules: 'nn.Module') -> str:
    """The same weights compute something else with another stride, or number of heads."""
    settings = [_settings(layer) for module in modules for layer in module.modules()]
    return hashlib.sha256(str(settings).encode()).hexdigest()[:16]


def _settings(component: 'nn.Module | None') -> str:
    if component is None:
        return ''
    settings = {
        name: value
        for name, value in sorted(vars(component).items())
        if isinstance(value, int | float | str | tuple | list)
        and name != 'training'
        and not name.startswith('_')
    }
    return f'{type(component).__name__} {settings}'


def _inputs(specs: Mapping[str, ClipSpec]) -> str:
    options = {name: [spec.num_clips, spec.fixed_view_options()] for name, spec in specs.items()}
    return json.dumps(options, sort_keys=True)


def _normalisation(pretrained: 'Pretrained') -> str:
    numbers = {
        stream: [round(float(value), 2) for value in (*spec.mean, *spec.std)]
        for stream, spec in pretrained.specs.items()
    }
    return json.dumps(numbers, sort_keys=True)
