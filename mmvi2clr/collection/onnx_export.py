"""An encoder or a classifier as one ONNX file, from uint8 views to one row for each video."""

import io
import json
import logging
import warnings
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmvi2clr.collection.classifier import Classifier
from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.collection.onnx_client import FORMAT_VERSION
from mmvi2clr.collection.onnx_weights import count_changed_labels, shrink_weights
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.probe_head import NoveltyHead, ProbeHead
from mmvi2clr.utils.errors import InputError

_OPSET = 17
CLIENT = Path(__file__).with_name('onnx_client.py')
_FRAMES = (
    'Of N frames, clip i starts at frame max(0, N - span) * (2 * i + 1) // (2 * num_clips), where '
    'span is (clip_len - 1) * frame_interval, and frame numbers wrap round at N. With fps, frames '
    'are counted at that rate. With spread, frame_interval is max(1, N // clip_len). Each is cut '
    'to its central square, unless squeeze is true, and resized to size. The label is the class '
    'whose score is the greatest multiple of its cut.'
)


class _Graph(nn.Module):
    """A function of named views, as a module with one input for each. It names its outputs."""

    def __init__(
        self,
        modules: list[Any],
        specs: Mapping[str, ClipSpec],
        function: Callable[[dict[str, Tensor]], dict[str, Tensor]],
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleList(modules).cpu()
        modules[0].channels_last = False  # ONNX has no such layout
        self.specs = specs
        self.function = function
        self.eval()

    def forward(self, *views: Tensor) -> dict[str, Tensor]:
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
    model = pretrained.model
    if 'video' not in pretrained.specs:
        specs = pretrained.still_views()
        return _Graph([model], specs, lambda views: {'features': model.encode_stills(views)})

    def video_features(views: dict[str, Tensor]) -> dict[str, Tensor]:
        # Tracing drops the image stream, which does not lead to this output.
        unused = torch.zeros(views['clips'].shape[0], pretrained.widths['image'])
        return {'features': pretrained.features(views, unused)['video']}

    return _Graph([model], {'clips': pretrained.views()['clips']}, video_features)


def _classifier_graph(classifier: Classifier) -> _Graph:
    pretrained = classifier.pretrained
    head = ProbeHead(classifier.probe)

    def answers(views: dict[str, Tensor]) -> dict[str, Tensor]:
        features = pretrained.features(views)
        streams = features['video'], features['image']
        outputs = {'scores': head(*streams).softmax(1)}
        if classifier.detector:
            outputs['novelty'] = NoveltyHead(classifier.detector)(*streams)
        return outputs

    return _Graph([pretrained.model, head], pretrained.views(classifier.num_clips), answers)


def as_onnx(
    network: Pretrained | Classifier | FineTuned, path: str | Path
) -> tuple[bytes, dict[str, Any]]:
    """The file's content and its metadata. `path` names it in messages."""
    if isinstance(network, Pretrained):
        return _traced(_encoder_graph(network), {}, path)
    facts: dict[str, Any] = {
        'classes': network.classes,
        'window': network.window,
        'hop': network.hop,
    }
    if isinstance(network, FineTuned):
        specs = {'clips': network.clip_spec()}
        graph = _Graph([network.model], specs, lambda x: {'scores': network.scores(x['clips'])})
        facts['cuts'] = [1 / len(network.classes)] * len(network.classes)
        return _traced(graph, facts, path)
    facts['cuts'] = network.probe.thresholds.tolist()
    facts |= {'seconds': network.seconds, 'longest': network.longest}
    if network.sequence:
        facts['sequence'] = network.sequence.as_dict()
    return _traced(_classifier_graph(network), facts, path)


def with_smaller_weights(content: bytes, facts: dict[str, Any], kind: str, videos: Videos) -> bytes:
    """A classifier's file with 'fp16' or 'int8' weights, if all of `videos` keep their labels."""
    import onnx

    model = onnx.load_from_string(content)
    shrink_weights(model, kind)
    smaller = model.SerializeToString()
    if not videos.window:
        videos = videos.replace(window=facts['window'], hop=facts['hop'])
    specs = {name: ClipSpec(**view) for name, view in facts['views'].items()}
    sessions = [_session(content), _session(smaller)]
    changed, count = count_changed_labels(sessions, specs, facts['cuts'], videos.read().addresses())
    if changed:
        remedy = 'Try --weights fp16.' if kind == 'int8' else 'Leave out --weights and --check-on.'
        raise InputError(f'{kind} weights change {changed} of {count} labels. {remedy}')
    logging.getLogger('mmvi2clr').info(f'With {kind} weights, all {count} labels stay the same.')
    return smaller


def _traced(graph: _Graph, more: dict[str, Any], path: str | Path) -> tuple[bytes, dict[str, Any]]:
    if not (find_spec('onnx') and find_spec('onnxruntime')):
        raise InputError('--onnx needs two more packages: pip install onnx onnxruntime')
    import onnx

    views = graph.noise(videos=2, more_clips=1)
    with torch.no_grad():
        expected = graph(*views)
    traced = io.BytesIO()
    free_axes = {name: {0: 'videos', 1: name} for name in graph.inputs}
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # about tracing, of sizes that are meant to stay fixed
        torch.onnx.export(
            graph,
            graph.noise(videos=1),
            traced,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(expected),
            dynamic_axes=free_axes | {name: {0: 'videos'} for name in expected},
            opset_version=_OPSET,
            dynamo=False,
        )
    inputs = {name: view.numpy() for name, view in zip(graph.inputs, views, strict=True)}
    _require_same_results(traced.getvalue(), inputs, list(expected.values()), path)
    described = {name: _described(spec) for name, spec in graph.inputs.items()}
    shapes = [
        f'{name}, as uint8 RGB of videos x clips x {" x ".join(map(str, spec.shape[1:]))}'
        for name, spec in graph.inputs.items()
    ]
    facts = {
        'format_version': FORMAT_VERSION,
        'input': '; '.join(shapes),
        'output': f'{" and ".join(expected)}, as a row for each video',
        'frames': _FRAMES,
        'clip': described['clips'],
        'views': described,
        **more,
    }
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model.SerializeToString(), facts


def _described(spec: ClipSpec) -> dict[str, Any]:
    options = {'num_clips': spec.num_clips, 'fps': None, 'squeeze': False}
    return options | spec.fixed_view_options()


def _session(content: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(content, options)


def _require_same_results(
    traced: bytes, inputs: dict[str, Any], outputs: list[Tensor], path: str | Path
) -> None:
    """Tracing silently fixes a batch size or a branch that the network reads in Python."""
    try:
        for found, expected in zip(_session(traced).run(None, inputs), outputs, strict=True):
            tolerance = 1e-3 * max(1, float(expected.abs().max()))
            torch.testing.assert_close(torch.from_numpy(found), expected, atol=tolerance, rtol=0)
    except Exception as error:  # ONNX Runtime's errors share no base
        raise InputError(
            f'{path}: not written, since ONNX Runtime does not compute what this network does at '
            f'another batch size: {" ".join(str(error).split())[:300]}'
        ) from error
