"""ONNX Runtime gives what the classifier and the encoder give."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from mmengine.registry import MODELS, DefaultScope

from mmvi2clr.apis import embed, export, fit, load_pretrained, predict
from mmvi2clr.cli import main
from mmvi2clr.collection.finetuned import FineTuned
from mmvi2clr.collection.onnx_client import main as client
from mmvi2clr.collection.onnx_export import as_onnx
from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.utils.errors import InputError
from tests.video.numbered import encode

_CONFIGS = (name for name in shipped_configs() if name.startswith('vi2clr'))
_BACKBONES = {name: load_config(name).model.backbone for name in _CONFIGS}
# The other configs take theirs from weights, or from a config of MMAction2.
SHIPPED_BACKBONES = {
    str(each): name for name, each in _BACKBONES.items() if 'type' in each
}.values()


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
    command = [sys.executable, '-c', script, f'{str(file)[:-5]}_client.py', file, *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    names, labels, confidences = zip(*(line.split('\t')[:3] for line in lines), strict=True)
    assert list(names) == list(map(str, paths))
    return list(labels), list(map(float, confidences))


def test_a_classifier_labels_as_predict_does(classifier, videos, tmp_path):
    assert main(['export', str(classifier), '--onnx', str(tmp_path / 'a.onnx')]) == 0
    expected = predict(classifier, videos).rows
    labels, confidences = client_answers(tmp_path / 'a.onnx', [row.video for row in expected])
    assert labels == [row.label for row in expected]
    np.testing.assert_allclose(confidences, [row.confidence for row in expected], atol=1e-3)


def test_the_client_marks_and_cuts_the_videos_that_predict_does(teacher, videos, tmp_path, capsys):
    classifier = tmp_path / 'classifier.pth'
    fit(teacher, videos).classifier.save(classifier)
    (tmp_path / 'v').mkdir()
    encode(tmp_path / 'v/long.mp4', length=330)
    shutil.copy(Videos(videos).read().path(0), tmp_path / 'v')
    export(classifier, onnx=tmp_path / 'a.onnx')
    expected = predict(classifier, tmp_path / 'v')
    capsys.readouterr()
    assert client(str(tmp_path / 'a.onnx'), Videos(tmp_path / 'v').read().addresses()) == 0
    lines = [line.split('\t') for line in capsys.readouterr().out.splitlines()]
    assert [line[0] for line in lines] == [each.address for each in expected.segments]
    assert [line[1] for line in lines] == [row.label for row in expected.rows]
    assert [row for row, line in enumerate(lines) if line[3:] == ['unlike']] == expected.unlike
    assert 1 < len(expected.unlike) < len(lines)
    confidences = [row.confidence for row in expected.rows]
    np.testing.assert_allclose([float(line[2]) for line in lines], confidences, atol=1e-3)


def test_smaller_weights_are_written_only_if_the_labels_stay(
    classifier, videos, tmp_path, monkeypatch
):
    paths = Videos(videos).read().addresses()[::4]
    full = tmp_path / 'fp32.onnx'
    export(classifier, onnx=full)
    sizes = [full.stat().st_size]
    for kind, tolerance in (('fp16', 2e-3), ('int8', 0.1)):
        file = tmp_path / f'{kind}.onnx'
        words = ['export', classifier, '--onnx', file, '--weights', kind, '--check-on', videos]
        assert main(list(map(str, words))) == 0
        np.testing.assert_allclose(run_on(file, paths)[0], run_on(full, paths)[0], atol=tolerance)
        sizes.append(file.stat().st_size)
    assert sizes[0] > 1.2 * sizes[1] > 1.3 * sizes[2]

    monkeypatch.setattr(np, 'rint', np.zeros_like)
    with pytest.raises(InputError, match=r'change \d+ of \d+ labels. Try --weights fp16'):
        export(classifier, onnx=tmp_path / 'bad.onnx', weights='int8', check_on=videos)
    with pytest.raises(InputError, match='together with --check-on'):
        export(classifier, onnx=tmp_path / 'bad.onnx', weights='int8')
    assert not list(tmp_path.glob('bad*'))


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
        width = measure_width(MODELS.build(model.backbone), shape)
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
