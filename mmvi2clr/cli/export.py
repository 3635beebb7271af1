"""Write the encoders as files for MMAction2, MMPreTrain, torchvision or ONNX Runtime."""

import argparse
import os
from typing import Any

from mmvi2clr.cli.arguments import add_model

_IMPORTS = """\
# mmaction2 1.2.0 from PyPI cannot import its own models until mmvi2clr has been imported.
custom_imports = dict(imports=[{module!r}])"""

_VIDEO = """\
# For an MMAction2 config: RGB clips of {clip[clip_len]} frames, {clip[frame_interval]} apart, \
at {clip[size]} x {clip[size]}.
{imports}
load_from = {path!r}
model = dict(
    backbone={backbone},
    cls_head=dict(in_channels={channels}),
    data_preprocessor=dict(mean={mean}, std={std}),
)
"""

_IMAGE = """\
# For an MMPreTrain config: RGB images, pretrained at {clip[size]} x {clip[size]}.
# Beside a current transformers package, mmpretrain 1.2.0 needs this line to import its models.
custom_imports = dict(imports=[{module!r}])
load_from = {path!r}
model = dict(
    backbone={backbone},
    head=dict(in_channels={channels}),
)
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser, '; for --onnx also a fine-tuned one')
    parser.add_argument('--video', metavar='FILE', help='the video encoder, for MMAction2')
    parser.add_argument('--image', metavar='FILE', help='the image encoder, for MMPreTrain')
    parser.add_argument(
        '--torchvision', metavar='FILE', help="a ResNet image encoder, under torchvision's names"
    )
    parser.add_argument('--onnx', metavar='FILE', help='the video encoder, or the classifier')
    parser.add_argument('--config', help='a config that imports your own components')


def run(args: argparse.Namespace) -> None:
    from contextlib import redirect_stdout
    from sys import stderr

    from mmvi2clr.apis import export

    paths = {kind: getattr(args, kind) for kind in ('video', 'image', 'torchvision', 'onnx')}
    with redirect_stdout(stderr):  # MMEngine logs to standard output
        usage = export(args.checkpoint, **paths, config=args.config)
    if facts := usage.pop('onnx', None):
        print(
            f'# {args.onnx} takes {facts["input"]}, and gives {facts["output"]}.\n# {facts["clip"]}'
        )
    for kind, facts in usage.items():
        template = {'video': _VIDEO, 'image': _IMAGE}.get(kind) or (
            _TORCHVISION if facts['model'] else _NO_TORCHVISION_MODEL
        )
        backbone = facts.pop('backbone')
        module = 'mmvi2clr.plugin' if _is_ours(backbone['type']) else 'mmvi2clr'
        print(
            template.format(
                **facts,
                backbone=_as_config({'_delete_': True, **backbone}),
                path=os.path.abspath(paths[kind]),
                module=module,
                imports=_IMPORTS.format(module=module),
            )
        )


def _is_ours(backbone: str) -> bool:
    from mmvi2clr import models

    return backbone in models.__all__


def _as_config(value: Any) -> str:
    if not isinstance(value, dict):
        return repr(value)
    return f'dict({", ".join(f"{key}={_as_config(item)}" for key, item in value.items())})'
