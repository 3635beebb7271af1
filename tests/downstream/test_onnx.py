"""ONNX Runtime gives what the classifier and the encoder give."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from mmengine.registry import MODELS, DefaultScope

from mmvi2clr.apis import embed, export, load_pretrained, predict
from mmvi2clr.cli import main
from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.collection.onnx_export import write_encoder, write_finetuned
from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.utils.errors import InputError

_CONFIGS = (name for name in shipped_configs() if name.startswith('vi2clr'))
SHIPPED_BACKBONES = {str(load_config(name).model.backbone): name for name in _CONFIGS}.values()


def opened(file):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    facts = session.get_modelmeta().custom_metadata_map
    return session, {name: json.loads(text) for name, text in facts.items()}


def run_on(file, paths):
    """Reads the clips as the file's own metadata says."""
    session, facts = opened(file)
    keys = ('clip_len', 'frame_interval', 'size', 'num_clips', 'fps')
    reader = ClipReader(ClipSpec(**{name: facts['clip'][name] for name in keys}))
    return session.run(None, {'clips': np.stack([reader.read(p, None) for p in paths])})[0], facts


def test_a_classifier_labels_as_predict_does(classifier, videos, tmp_path):
    assert main(['export', str(classifier), '--onnx', str(tmp_path / 'a.onnx')]) == 0
    expected = predict(classifier, videos).rows
    scores, facts = run_on(tmp_path / 'a.onnx', [row.video for row in expected])
    assert [facts['classes'][n] for n in scores.argmax(1)] == [row.label for row in expected]
    np.testing.assert_allclose(scores.max(1), [row.confidence for row in expected], atol=1e-3)


@pytest.mark.parametrize('model, stream', [('checkpoint', 'video'), ('teacher', 'image')])
def test_an_encoder_gives_embeds_features(model, stream, request, videos, tmp_path):
    model = request.getfixturevalue(model)
    export(model, onnx=tmp_path / 'a.onnx')
    expected = embed(model, videos)
    features, _ = run_on(tmp_path / 'a.onnx', expected.paths)
    np.testing.assert_allclose(features, getattr(expected, stream), atol=1e-3)


@pytest.mark.parametrize('name', SHIPPED_BACKBONES)
def test_every_shipped_backbone_runs_at_any_batch_size(name, tmp_path):
    torch.manual_seed(0)
    model, shape = load_config('finetune_videos').model, (8, 64, 64)
    with DefaultScope.overwrite_default_scope('mmaction'):
        model.backbone = load_config(name).model.backbone
        width = measure_width(MODELS.build(model.backbone), shape, '')
        model.cls_head.update(in_channels=width, num_classes=3)
        model = MODELS.build(model)
    levels = torch.linspace(30, 255, 3).view(3, 1, 1, 1, 1, 1)
    clips = (torch.rand(3, 2, *shape, 3) * levels).byte()
    norm = model.data_preprocessor
    inputs = (clips.permute(0, 1, 5, 2, 3, 4) - norm.mean) / norm.std
    with torch.no_grad():
        for layer in model.modules():
            layer.momentum = 1.0  # so that one pass calibrates BatchNorm
        model.backbone(inputs.flatten(0, 1))
        model.eval()
        expected = model.cls_head(model.extract_feat(inputs)[0]).softmax(1).view(3, 2, 3).mean(1)
    reader = dict(type='ReadClips', clip_len=8, frame_interval=1, size=64)
    write_finetuned(FineTuned(model, list('abc'), {'pipeline': [reader]}), tmp_path / 'a.onnx')
    session, _ = opened(tmp_path / 'a.onnx')
    (scores,) = session.run(None, {'clips': clips.numpy()})
    assert expected.std(0).max() > 3e-3
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert scores.argmax(1).tolist() == expected.argmax(1).tolist()
    assert session.run(None, {'clips': clips[:1, :1].numpy()})[0].shape == (1, 3)


def test_a_network_that_tracing_gets_wrong_is_refused(checkpoint, tmp_path):
    pretrained = load_pretrained(checkpoint)
    pretrained.model.backbone.register_forward_hook(lambda _, inputs, maps: maps * len(maps))
    with pytest.raises(InputError, match='another batch size'):
        write_encoder(pretrained, tmp_path / 'a.onnx')
    assert not list(tmp_path.iterdir())
