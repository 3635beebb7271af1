"""Smaller weights for an ONNX file. They turn back into float32 as it is loaded."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.fixed_views import group_by_file, read_fixed_views
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.process import DEFAULT_TIMEOUT
from mmvi2clr.video.segments import Segment

_WITH_WEIGHTS = ('Conv', 'Gemm', 'MatMul')
_LEAST_VALUES = 1024  # Smaller tensors are not worth their rounding.


def shrink_weights(model: Any, kind: str) -> None:
    """Stores convolutions and matrices as 'fp16' or 'int8', with a scale for each channel."""
    from onnx import TensorProto, helper, numpy_helper

    graph = model.graph
    users = {node.input[1]: node for node in graph.node if node.op_type in _WITH_WEIGHTS}
    for tensor in list(graph.initializer):
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if name not in users or values.size < _LEAST_VALUES:
            continue
        inner_axes = -2 if users[name].op_type == 'MatMul' else tuple(range(1, values.ndim))
        scale = np.abs(values).max(inner_axes, keepdims=True).clip(1e-12) / np.float32(127)
        scaled = values / scale
        small = scaled.astype(np.float16) if kind == 'fp16' else np.rint(scaled).astype(np.int8)
        tensor.CopyFrom(numpy_helper.from_array(small, f'{name}.small'))
        graph.initializer.append(numpy_helper.from_array(scale, f'{name}.scale'))
        cast = helper.make_node('Cast', [f'{name}.small'], [f'{name}.cast'], to=TensorProto.FLOAT)
        graph.node.insert(0, helper.make_node('Mul', [f'{name}.cast', f'{name}.scale'], [name]))
        graph.node.insert(0, cast)


def count_changed_labels(
    sessions: Sequence[Any],
    specs: Mapping[str, ClipSpec],
    thresholds: list[float],
    addresses: Sequence[str],
) -> tuple[int, int]:
    """For how many of the readable videos the sessions' labels differ, and how many those are."""
    differs = []
    for group in group_by_file(enumerate(map(Segment.at, addresses))):
        for _, views in read_fixed_views(group, specs, DEFAULT_TIMEOUT):
            if not isinstance(views, str):
                inputs = {name: view[None] for name, view in views.items()}
                scores = [session.run(['scores'], inputs)[0][0] for session in sessions]
                differs.append(len({np.argmax(row / thresholds) for row in scores}) > 1)
    if not differs:
        raise InputError('None of the videos of --check-on is readable. `mmvi2clr scan` says why.')
    return sum(differs), len(differs)
