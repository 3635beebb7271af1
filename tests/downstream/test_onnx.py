"""ONNX Runtime gives what the classifier and the encoder give."""

import json
import runpy
import subprocess
import sys
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
import torch
from mmengine.registry import MODELS, DefaultScope

from mmvi2clr.apis import embed, export, load_pretrained, predict
from mmvi2clr.cli import main
from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.collection.onnx_export import as_onnx
from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment
from tests.runs import ROOT
from tests.video.numbered import encode

CLIENT = str(ROOT / 'tools/onnx_client.py')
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
    inputs = {}
    for name, view in facts['views'].items():
        inputs[name] = np.stack([ClipReader(ClipSpec(**view)).read(path, None) for path in paths])
    return session.run(None, inputs)[0], facts


def client_answers(file, paths):
    """The labels and confidences that the client prints, where it can import nothing more."""
    script = (
        'import runpy, sys; sys.modules.update(dict.fromkeys(["torch", "cv2", "mmvi2clr"])); '
        'sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name="__main__")'
    )
    command = [sys.executable, '-c', script, CLIENT, file, *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    names, labels, confidences = zip(*(line.split('\t') for line in lines), strict=True)
    assert list(names) == list(map(str, paths))
    return list(labels), list(map(float, confidences))


@pytest.mark.parametrize('size', [(40, 30), (64, 48), (90, 54), (50, 120), (320, 180)])
def test_the_client_cuts_the_views_that_embed_does(size, tmp_path):
    def noise(number, width, height):
        return np.random.default_rng(number).integers(256, size=(height, width, 3), dtype='u1')

    path = encode(tmp_path / 'a.mp4', length=11, size=size, picture=noise)
    read_views = runpy.run_path(CLIENT)['read_views']
    plain = dict(clip_len=3, frame_interval=2, size=28, num_clips=3, fps=None, squeeze=False)
    plain['decoder'] = 'pyav'
    for changes in ({}, dict(squeeze=True), dict(fps=7), dict(clip_len=8), dict(size=15)):
        view = plain | changes
        found = next(read_views(path, {'clips': view}))[2]['clips'][0].astype(int)
        differences = abs(found - ClipReader(ClipSpec(**view)).read(path, None))
        assert differences.max() <= 1 and differences.mean() < 0.02  # ties may round either way


@pytest.mark.parametrize('aspect', [Fraction(1009, 1000), Fraction(4, 3)])
def test_the_client_treats_the_shape_of_pixels_as_embed_does(aspect, tmp_path):
    path = encode(tmp_path / 'a.mp4', length=3, settings={'sample_aspect_ratio': aspect})
    view = dict(clip_len=1, frame_interval=1, size=48, num_clips=1, fps=None, squeeze=True)
    _, _, inputs = next(runpy.run_path(CLIENT)['read_views'](path, {'clips': view}))
    expected = ClipReader(ClipSpec(**view, decoder='pyav')).read(path, None)
    np.testing.assert_array_equal(inputs['clips'][0], expected)


@pytest.mark.parametrize('window, hop, fps', [(1, None, None), (0.7, 0.3, 7), (0.5, 0.9, None)])
def test_the_client_cuts_the_windows_that_predict_does(window, hop, fps, tmp_path):
    path = encode(tmp_path / 'a.mp4', length=83)
    view = dict(clip_len=3, frame_interval=2, size=48, num_clips=2, fps=fps, squeeze=False)
    found = list(runpy.run_path(CLIENT)['read_views'](path, {'clips': view}, window, hop))
    addresses = Videos(path, window=window, hop=hop).read().addresses()
    assert len(found) == len(addresses) > 2
    for (start, end, inputs), address in zip(found, addresses, strict=True):
        assert (start, end) == pytest.approx(Segment.at(address)[1:])
        expected = ClipReader(ClipSpec(**view)).read(address, None)
        np.testing.assert_array_equal(inputs['clips'][0], expected)


def test_a_classifier_labels_as_predict_does(classifier, videos, tmp_path):
    assert main(['export', str(classifier), '--onnx', str(tmp_path / 'a.onnx')]) == 0
    expected = predict(classifier, videos).rows
    labels, confidences = client_answers(tmp_path / 'a.onnx', [row.video for row in expected])
    assert labels == [row.label for row in expected]
    np.testing.assert_allclose(confidences, [row.confidence for row in expected], atol=1e-3)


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
    session, _ = opened(as_onnx(FineTuned(model, list('abc'), {'pipeline': [reader]}), 'a')[0])
    (scores,) = session.run(None, {'clips': clips.numpy()})
    assert expected.std(0).max() > 3e-3
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert scores.argmax(1).tolist() == expected.argmax(1).tolist()
    assert session.run(None, {'clips': clips[:1, :1].numpy()})[0].shape == (1, 3)


def test_a_network_that_tracing_gets_wrong_is_refused(checkpoint):
    pretrained = load_pretrained(checkpoint)
    pretrained.model.backbone.register_forward_hook(lambda _, inputs, maps: maps * len(maps))
    with pytest.raises(InputError, match='another batch size'):
        as_onnx(pretrained, 'a.onnx')
