"""An encoder or a classifier as one ONNX file, from uint8 clips to one row for each video."""

import io
import json
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmvi2clr.apis.classifier import Classifier
from mmvi2clr.apis.embed import fixed_clips
from mmvi2clr.apis.pretrained import Pretrained
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.models.augmentation import motion_view
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.encoders import CLIP_KEYS
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write

FORMAT_VERSION = 1
_OPSET = 17


class _Deployed(nn.Module):
    def __init__(self, model: BaseModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: Tensor) -> Tensor:
        norm, head = self.model.data_preprocessor, getattr(self.model, 'cls_head', None)
        pixels = (clips.flatten(0, 1).permute(0, 4, 1, 2, 3).float() - norm.mean) / norm.std
        if head is None:
            rows = pool(self.model.backbone(motion_view(pixels, norm.background, None, 1)))
        else:
            features = self.model.backbone(pixels)
            rows = head(self.model.neck(features)[0] if self.model.with_neck else features)
            rows = rows.softmax(1) if head.average_clips == 'prob' else rows
        rows = rows.reshape(-1, clips.shape[1], int(rows.shape[1])).mean(1)
        return rows if head is None or head.average_clips == 'prob' else rows.softmax(1)


def write_encoder(pretrained: Pretrained, path: str | Path) -> dict[str, Any]:
    """The video encoder, or a public image encoder over its stills."""
    model = pretrained.model
    stills = None if model.widths['video'] else model.stills
    spec = stills.as_clips('decord') if stills else fixed_clips(pretrained, 4)
    return _write(model, spec, 'features', {}, path)


def write_classifier(classifier: Classifier, path: str | Path) -> dict[str, Any]:
    first, *rest = classifier.tested_on['pipeline']
    others = {step['type'] for step in rest} - {'FormatShape', 'PackActionInputs'}
    if first['type'] != 'ReadClips' or others:
        raise InputError(
            f'{path}: cannot describe clips that {min(others, default=first["type"])} makes. '
            'ONNX export needs a test pipeline of ReadClips alone.'
        )
    spec = ClipSpec(**{name: first[name] for name in (*CLIP_KEYS, 'num_clips') if name in first})
    return _write(classifier.model, spec, 'scores', {'classes': classifier.classes}, path)


def _write(
    model: BaseModel, spec: ClipSpec, output: str, more: dict[str, Any], path: str | Path
) -> dict[str, Any]:
    if not (find_spec('onnx') and find_spec('onnxruntime')):
        raise InputError('--onnx needs two more packages: pip install onnx onnxruntime')
    import onnx

    deployed, traced = _Deployed(model.cpu()).eval(), io.BytesIO()
    shape = (spec.clip_len, spec.size, spec.size, 3)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # about tracing, of sizes that are meant to stay fixed
        torch.onnx.export(
            deployed,
            (torch.zeros(1, 2, *shape, dtype=torch.uint8),),
            traced,  # type: ignore[arg-type]
            input_names=['clips'],
            output_names=[output],
            dynamic_axes={'clips': {0: 'videos', 1: 'clips'}, output: {0: 'videos'}},
            opset_version=_OPSET,
            dynamo=False,
        )
    _require_same_results(deployed, traced.getvalue(), shape, path)
    clip = {name: asdict(spec)[name] for name in (*CLIP_KEYS, 'num_clips')}
    facts = {
        'format_version': FORMAT_VERSION,
        'input': f'clips, as uint8 RGB of videos x clips x {" x ".join(map(str, shape))}',
        'output': f'{output}, as a row for each video',
        'clip': {**clip, 'placement': 'evenly spaced', 'crop': 'the central square'},
        **more,
    }
    graph = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(graph, {name: json.dumps(value) for name, value in facts.items()})
    with atomic_write(path) as file:
        file.write(graph.SerializeToString())
    return facts


@torch.no_grad()
def _require_same_results(
    deployed: nn.Module, graph: bytes, shape: tuple[int, ...], path: str | Path
) -> None:
    """Tracing silently fixes a batch size or a branch that the network reads in Python."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    noise = torch.Generator().manual_seed(0)
    clips = torch.randint(256, (3, 1, *shape), dtype=torch.uint8, generator=noise)
    expected = deployed(clips)
    try:
        (found,) = onnxruntime.InferenceSession(graph, options).run(None, {'clips': clips.numpy()})
        scale = max(1, float(expected.abs().max()))
        torch.testing.assert_close(torch.from_numpy(found), expected, atol=1e-3 * scale, rtol=0)
    except Exception as error:  # ONNX Runtime's errors share no base
        raise InputError(
            f'{path}: not written, since ONNX Runtime does not compute what this network does at '
            f'another batch size: {" ".join(str(error).split())[:300]}'
        ) from error
