"""An encoder or a classifier as one ONNX file, from uint8 views to one row for each video."""

import io
import json
import warnings
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write

FORMAT_VERSION = 1
_OPSET = 17


class _Graph(nn.Module):
    """A function of named views, as a module with one input for each."""

    def __init__(
        self,
        model: nn.Module,
        specs: Mapping[str, ClipSpec],
        function: Callable[[dict[str, Tensor]], Tensor],
    ) -> None:
        super().__init__()
        self.model: Any = model.cpu()
        self.model.channels_last = False  # ONNX has no such layout
        self.specs = specs
        self.function = function
        self.eval()

    def forward(self, *views: Tensor) -> Tensor:
        return self.function(dict(zip(self.specs, views, strict=True)))

    @property
    def inputs(self) -> dict[str, ClipSpec]:
        """By their names in the file. The first is always 'clips'."""
        first, *others = self.specs
        return {'clips': self.specs[first], **{name: self.specs[name] for name in others}}

    def noise(self, videos: int, more_clips: int = 0) -> tuple[Tensor, ...]:
        generator = torch.Generator().manual_seed(0)
        views = []
        for spec in self.specs.values():
            shape = (videos, spec.num_clips + more_clips, spec.clip_len, spec.size, spec.size, 3)
            views.append(torch.randint(256, shape, dtype=torch.uint8, generator=generator))
        return tuple(views)


def write_encoder(pretrained: Pretrained, path: str | Path) -> dict[str, Any]:
    """The video encoder, or else the image encoder over its stills. Returns the metadata."""
    if 'video' not in pretrained.specs:
        graph = _Graph(pretrained.model, pretrained.still_views(), pretrained.model.encode_stills)
        return _write(graph, 'features', {}, path)

    def video_features(views: dict[str, Tensor]) -> Tensor:
        # Tracing drops the image stream, which does not lead to this output.
        unused = torch.zeros(views['clips'].shape[0], pretrained.widths['image'])
        return pretrained.features(views, unused)['video']

    graph = _Graph(pretrained.model, {'clips': pretrained.views()['clips']}, video_features)
    return _write(graph, 'features', {}, path)


def write_finetuned(classifier: FineTuned, path: str | Path) -> dict[str, Any]:
    """An MMAction2 recogniser. Returns the metadata."""
    first, *rest = classifier.tested_on['pipeline']
    others = {step['type'] for step in rest} - {'FormatShape', 'PackActionInputs'}
    if first['type'] != 'ReadClips' or others:
        raise InputError(
            f'{path}: cannot describe clips that {min(others, default=first["type"])} makes. '
            'ONNX export needs a test pipeline of ReadClips alone.'
        )
    options = {key: value for key, value in first.items() if key in ClipSpec.__dataclass_fields__}
    specs = {'clips': ClipSpec(**options)}
    graph = _Graph(classifier.model, specs, lambda views: classifier.scores(views['clips']))
    return _write(graph, 'scores', {'classes': classifier.classes}, path)


def _write(graph: _Graph, output: str, more: dict[str, Any], path: str | Path) -> dict[str, Any]:
    if not (find_spec('onnx') and find_spec('onnxruntime')):
        raise InputError('--onnx needs two more packages: pip install onnx onnxruntime')
    import onnx

    traced = io.BytesIO()
    free_axes = {name: {0: 'videos', 1: name} for name in graph.inputs}
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # about tracing, of sizes that are meant to stay fixed
        torch.onnx.export(
            graph,
            graph.noise(videos=1),
            traced,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=[output],
            dynamic_axes={**free_axes, output: {0: 'videos'}},
            opset_version=_OPSET,
            dynamo=False,
        )
    _require_same_results(graph, traced.getvalue(), path)
    views = {name: _described(spec) for name, spec in graph.inputs.items()}
    clip = graph.inputs['clips']
    shape = f'videos x clips x {clip.clip_len} x {clip.size} x {clip.size} x 3'
    facts = {
        'format_version': FORMAT_VERSION,
        'input': f'clips, as uint8 RGB of {shape}',
        'output': f'{output}, as a row for each video',
        'clip': views['clips'],
        'views': views,
        **more,
    }
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
    return facts


def _described(spec: ClipSpec) -> dict[str, Any]:
    options = {'num_clips': spec.num_clips, 'fps': None, **spec.fixed_view_options()}
    options.pop('decoder', None)
    return options


@torch.no_grad()
def _require_same_results(graph: _Graph, traced: bytes, path: str | Path) -> None:
    """Tracing silently fixes a batch size or a branch that the network reads in Python."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    views = graph.noise(videos=2, more_clips=1)
    expected = graph(*views)
    inputs = {name: view.numpy() for name, view in zip(graph.inputs, views, strict=True)}
    try:
        (found,) = onnxruntime.InferenceSession(traced, options).run(None, inputs)
        scale = max(1, float(expected.abs().max()))
        torch.testing.assert_close(torch.from_numpy(found), expected, atol=1e-3 * scale, rtol=0)
    except Exception as error:  # ONNX Runtime's errors share no base
        raise InputError(
            f'{path}: not written, since ONNX Runtime does not compute what this network does at '
            f'another batch size: {" ".join(str(error).split())[:300]}'
        ) from error
