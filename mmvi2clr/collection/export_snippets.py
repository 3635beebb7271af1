"""What to paste into a config or a script to use an export."""

import os
from pathlib import Path

from mmvi2clr import models

_IMPORTS = """\
# mmaction2 and mmpretrain 1.2.0 may not import their own models until mmvi2clr has been imported.
custom_imports = dict(imports=[{module!r}])
load_from = {path!r}
"""
_VIDEO = """\
# For an MMAction2 config: RGB clips of {clip[clip_len]} frames, {spacing}, \
at {clip[size]} x {clip[size]}.
model = dict(
    backbone={backbone},{neck}
    cls_head=dict(in_channels={channels}),
    data_preprocessor=dict(mean={mean}, std={std}),
)
"""
_IMAGE = """\
# For an MMPreTrain config: RGB images, pretrained at {clip[size]} x {clip[size]}.
model = dict(backbone={backbone}, head=dict(in_channels={channels}))
data_preprocessor = dict(mean={mean}, std={std}, to_rgb=True)
"""
_TORCHVISION = """\
# For torchvision: RGB images from 0 to 255, less {mean}, over {std}.
model = torchvision.models.{model}()
model.fc = torch.nn.Identity()
model.load_state_dict(torch.load({path!r}, weights_only=True))
"""

_NO_TORCHVISION_MODEL = """\
# {path} has torchvision's names, but no stock torchvision model has the widths and strides of
# {backbone}
"""


def snippet(kind: str, facts: dict, path: str | Path) -> str:
    """For one entry of what `export` returns."""
    if kind == 'onnx':
        return f'# {path} takes {facts["input"]}, and gives {facts["output"]}.\n# {facts["clip"]}'
    if kind == 'hub':
        return f'# timm or transformers opens {path} as it does the model that this began as.'
    if kind == 'torchvision':
        template = _TORCHVISION if facts['model'] else _NO_TORCHVISION_MODEL
    else:
        template = (_VIDEO if kind == 'video' else _IMAGE) + _IMPORTS
    backbone = facts['backbone']
    is_ours = backbone['type'] in models.__all__
    neck = f'\n    neck={_as_config(backbone["neck"])},' if backbone.get('neck') else ''
    if backbone['type'] == 'RecognizerBackbone':  # a stock recogniser does its work
        backbone = dict(backbone['backbone'])
        if backbone['type'].endswith(('TSM', 'TIN')):  # or it looks for image weights
            backbone['pretrained2d'] = False
    clip = facts['clip']
    spacing = (
        'spread over the video' if clip.get('spread') else f'{clip.get("frame_interval")} apart'
    )
    return template.format(
        **{**facts, 'backbone': _as_config({'_delete_': True, **backbone})},
        neck=neck,
        spacing=spacing,
        path=os.path.abspath(path),
        module='mmvi2clr.plugin' if is_ours else 'mmvi2clr',
    )


def _as_config(value: object) -> str:
    if not isinstance(value, dict):
        return repr(value)
    return f'dict({", ".join(f"{key}={_as_config(item)}" for key, item in value.items())})'
