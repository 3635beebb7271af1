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

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.probe_head import ProbeHead
from mmvi2clr.utils.errors import InputError

FORMAT_VERSION = 1
_OPSET = 17
_FRAMES = (
    'Of N frames, clip i starts at frame max(0, N - span) * (2 * i + 1) // (2 * num_clips), where '
    'span is (clip_len - 1) * frame_interval, and frame numbers wrap round at N. With fps, frames '
    'are counted at that rate. Each is cut to its central square, unless squeeze is true, and '
    'resized to size. The label is the class whose score is the greatest multiple of its cut.'
)


class _Graph(nn.Module):
    """A function of named views, as a module with one input for each."""

    def __init__(
        self,
        modules: list[Any],
        specs: Mapping[str, ClipSpec],
        function: Callable[[dict[str, Tensor]], Tensor],
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleList(modules).cpu()
        modules[0].channels_last = False  # ONNX has no such layout
        self.specs = specs
        self.function = function
        self.eval()

    def forward(self, *views: Tensor) -> Tensor:
        return self.function(dict(zip(self.specs, views, strict=True)))

    @property
    def inputs(self) -> dict[str, ClipSpec]:
        """By their names in the file, where an image encoder's stills are called 'clips'."""
        if 'clips' in self.specs:
            return dict(self.specs)
        return {'clips' if name == 'stills' else name: spec for name, spec in self.specs.items()}

    def noise(self, videos: int, more_clips: int = 0) -> tuple[Tensor, ...]:
        generator = torch.Generator().manual_seed(0)
        views = []
        for spec in self.specs.values():
            shape = (videos, spec.num_clips + more_clips, spec.clip_len, spec.size, spec.size, 3)
            views.append(torch.randint(256, shape, dtype=torch.uint8, generator=generator))
        return tuple(views)


def _encoder_graph(pretrained: Pretrained) -> _Graph:
    """The video encoder, or else the image encoder over its stills."""
    if 'video' not in pretrained.specs:
        return _Graph([pretrained.model], pretrained.still_views(), pretrained.model.encode_stills)

    def video_features(views: dict[str, Tensor]) -> Tensor:
        # Tracing drops the image stream, which does not lead to this output.
        unused = torch.zeros(views['clips'].shape[0], pretrained.widths['image'])
        return pretrained.features(views, unused)['video']

    return _Graph([pretrained.model], {'clips': pretrained.views()['clips']}, video_features)


def _classifier_graph(classifier: Classifier) -> _Graph:
    pretrained = classifier.pretrained
    head = ProbeHead(classifier.probe)

    def scores(views: dict[str, Tensor]) -> Tensor:
        features = pretrained.features(views)
        return head(features['video'], features['image']).softmax(1)

    return _Graph([pretrained.model, head], pretrained.views(classifier.num_clips), scores)


def as_onnx(
    network: Pretrained | Classifier | FineTuned, path: str | Path
) -> tuple[bytes, dict[str, Any]]:
    """The file's content and its metadata. `path` names it in messages."""
    if isinstance(network, Pretrained):
        return _traced(_encoder_graph(network), 'features', {}, path)
    if isinstance(network, Classifier):
        graph = _classifier_graph(network)
        cuts = network.probe.cuts.tolist()
    else:
        specs = {'clips': network.clip_spec()}
        graph = _Graph([network.model], specs, lambda views: network.scores(views['clips']))
        cuts = [1 / len(network.classes)] * len(network.classes)
    facts: dict[str, Any] = {
        'classes': network.classes,
        'cuts': cuts,
        'window': network.window,
        'hop': network.hop,
    }
    if isinstance(network, Classifier) and network.sequence:
        facts['sequence'] = network.sequence.as_dict()
    return _traced(graph, 'scores', facts, path)


def _traced(
    graph: _Graph, output: str, more: dict[str, Any], path: str | Path
) -> tuple[bytes, dict[str, Any]]:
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
    shapes = [
        f'{name}, as uint8 RGB of videos x clips x {" x ".join(map(str, spec.shape[1:]))}'
        for name, spec in graph.inputs.items()
    ]
    facts = {
        'format_version': FORMAT_VERSION,
        'input': '; '.join(shapes),
        'output': f'{output}, as a row for each video',
        'frames': _FRAMES,
        'clip': views['clips'],
        'views': views,
        **more,
    }
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model.SerializeToString(), facts


def _described(spec: ClipSpec) -> dict[str, Any]:
    options = {'num_clips': spec.num_clips, 'fps': None, 'squeeze': False, 'decoder': spec.decoder}
    return options | spec.fixed_view_options()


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
