"""The classifier that `fit` saves gives one answer, wherever it runs."""

import shutil

import numpy as np
import pytest
import torch

from mmvi2clr.apis import embed, export, fit, load_classifier, load_pretrained, predict
from mmvi2clr.cli import main
from mmvi2clr.datasets import read_frames
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.writing import write_video
from tests.apis.test_cluster import table
from tests.downstream.test_onnx import client_answers
from tests.drawn import write_collection
from tests.runs import guided_config, micro_config, train
from tests.video.numbered import encode


@pytest.fixture(scope='module')
def others(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp('others'), per_class=1, seed=7)


@pytest.fixture(scope='module', params=['guided', 'scratch', 'published'])
def model(request, videos, teacher, tmp_path_factory):
    if request.param == 'published':
        return teacher
    if request.param == 'scratch':
        return request.getfixturevalue('finished_run').work_dir
    options = {'train_cfg.max_epochs': 1}
    return train(guided_config(videos, tmp_path_factory.mktemp('run'), teacher, options)).work_dir


@pytest.fixture(scope='module')
def saved(teacher, videos, tmp_path_factory):
    """A classifier whose published model is gone."""
    folder = tmp_path_factory.mktemp('saved')
    fit(shutil.copytree(teacher, folder / 'teacher'), videos, output=folder / 'classifier.pth')
    shutil.rmtree(folder / 'teacher')
    return folder / 'classifier.pth'


def assert_agree(found, expected, rows=slice(None)):
    assert [row.label for row in found.rows] == [row.label for row in expected.rows[rows]]
    np.testing.assert_allclose(found.scores, expected.scores[rows], atol=1e-3)


def test_the_probe_the_file_and_the_onnx_client_agree(model, videos, others, tmp_path, capsys):
    file = tmp_path / 'classifier.pth'
    assert main(['fit', str(model), '--labels', str(videos), '-o', str(file)]) == 0
    said = capsys.readouterr().out
    assert '95% interval' in said and 'always bounce: 30.8%' in said and 'precision' in said
    expected = predict(model, others, labels=videos)
    assert expected.scores.std(0).min() > 1e-2
    assert_agree(predict(file, others), expected)

    paths = [row.video for row in expected.rows]
    assert_agree(predict(file, shutil.copy(paths[2], tmp_path)), expected, slice(2, 3))
    export(file, onnx=tmp_path / 'a.onnx')
    labels, confidences = client_answers(tmp_path / 'a.onnx', paths)
    assert labels == [row.label for row in expected.rows]
    np.testing.assert_allclose(confidences, [row.confidence for row in expected.rows], atol=1e-3)


def test_stored_embeddings_give_the_same_answers(saved, teacher, videos, others, tmp_path):
    expected = predict(saved, others)
    embed(teacher, others, output=tmp_path / 'others.npz')
    assert_agree(predict(saved, tmp_path / 'others.npz'), expected)
    both = embed(teacher, [others, videos])
    assert_agree(predict(both, others, labels=videos), expected)

    fit(both, videos, output=tmp_path / 'bare.pth')
    assert_agree(predict(tmp_path / 'bare.pth', tmp_path / 'others.npz'), expected)
    with pytest.raises(InputError, match='has no encoder'):
        predict(tmp_path / 'bare.pth', others)


def test_features_of_other_weights_are_refused(saved, teacher, others):
    changed = load_pretrained(teacher)
    with torch.no_grad():
        next(changed.model.parameters()).add_(1)
    with pytest.raises(InputError, match='differ in their weights'):
        predict(saved, embed(changed, others))


def test_frames_in_memory_are_labelled_as_their_file_is(saved, tmp_path):
    path = encode(tmp_path / 'a.mp4', length=20, size=(48, 32))
    frames = read_frames(path, range(20))
    classifier = load_classifier(saved)
    expected = predict(classifier, path)
    for given in (frames, list(frames), torch.from_numpy(frames)):
        assert_agree(predict(classifier, given), expected)
    assert embed(classifier.pretrained, [frames, frames[:3]]).image.shape == (2, 24)
    with pytest.raises(InputError, match='uint8 RGB'):
        predict(classifier, frames / 255)


def test_a_classifier_keeps_its_window_and_writes_every_score(teacher, videos, others, tmp_path):
    file, out = str(tmp_path / 'classifier.pth'), str(tmp_path / 'p.csv')
    fit(teacher, Videos(videos, window=0.5), output=file)
    assert main(['predict', file, str(others), '-o', out, '--all-scores']) == 0
    rows = table(out)
    assert len(rows) > 4 and float(rows[0]['end']) == 0.5
    for row in rows:
        scores = {name[6:]: float(row[name]) for name in row if name.startswith('score_')}
        assert sum(scores.values()) == pytest.approx(1, abs=1e-3)
        assert scores[row['label']] == float(row['confidence'])


def test_what_cannot_work_is_refused_with_the_remedy(saved, teacher, videos, tmp_path):
    with pytest.raises(InputError, match='only the class a'):
        fit(teacher, {str(path): 'a' for path in videos.glob('spin/*')})
    with pytest.raises(InputError, match='mmvi2clr fit'):
        predict(teacher, videos)
    with pytest.raises(InputError, match='Give it to `fit`'):
        predict(saved, videos, recall=0.9)
    content = torch.load(saved, weights_only=True)
    content['mmvi2clr']['classifier']['format_version'] = 99
    torch.save(content, tmp_path / 'later.pth')
    with pytest.raises(InputError, match='Upgrade'):
        predict(tmp_path / 'later.pth', videos)


def test_an_export_is_a_model_with_that_encoders_features(model, others, tmp_path):
    expected = embed(model, others)
    export(model, image=tmp_path / 'image.pth', video=tmp_path / 'video.pth')
    pretrained = load_pretrained(model)
    if pretrained.model.stills:
        found = embed(tmp_path / 'image.pth', others)
        np.testing.assert_allclose(found.image, expected.image, atol=1e-4)
    found = embed(tmp_path / 'video.pth', others)
    assert found.video.shape[1] > 0 == found.image.shape[1]
    if expected.video.size and pretrained.model.data_preprocessor.background == 1:
        np.testing.assert_allclose(found.video, expected.video, atol=1e-4)


@pytest.mark.parametrize('share, kept, gone', [(1, 'video', 'image'), (0, 'image', 'video')])
def test_a_stream_with_no_share_is_left_out(model, videos, others, share, kept, gone, tmp_path):
    rows = embed(model, [videos, others])
    if not rows.video.size:
        with pytest.raises(InputError, match='this model has one'):
            fit(model, videos, video_share=share)
        return
    file = tmp_path / 'classifier.pth'
    fit(model, videos, video_share=share, output=file)
    expected = predict(rows, others, labels=videos, video_share=share)
    assert_agree(predict(file, others), expected)
    assert_agree(predict(file, embed(model, others)), expected)
    assert_agree(predict(file, embed(file, others)), expected)
    network = load_pretrained(model).model
    runs_alone = network.stills if kept == 'image' else network.data_preprocessor.background == 1
    assert (load_classifier(file).pretrained.widths[gone] == 0) == bool(runs_alone)


def test_an_encoder_that_counts_frames_reads_all_at_the_labelled_rate(videos, tmp_path):
    options = {'train_cfg.max_epochs': 1, 'train_dataloader.dataset.clip.fps': None}
    network = load_pretrained(train(micro_config(videos, tmp_path / 'run', options)).work_dir)
    fit(network, videos, output=tmp_path / 'classifier.pth')
    classifier = load_classifier(tmp_path / 'classifier.pth')
    frames = read_frames(str(videos / 'spin/spin_000.mp4'), range(48))
    write_video(tmp_path / 'usual.mp4', frames, classifier.fps, crf=0)
    write_video(tmp_path / 'double.mp4', frames.repeat(2, 0), 2 * classifier.fps, crf=0)
    pair = [tmp_path / 'usual.mp4', tmp_path / 'double.mp4']
    timed, counted = classifier.embed(Videos(pair)).video, embed(network, pair).video
    assert np.linalg.norm(timed[0] - timed[1]) < 0.01 * np.linalg.norm(counted[0] - counted[1])


def test_a_much_longer_video_is_cut_into_windows_like_the_labelled_ones(saved, tmp_path):
    classifier = load_classifier(saved)
    short = encode(tmp_path / 'short.mp4', length=100, size=(48, 32))
    long = encode(tmp_path / 'long.mp4', length=400, size=(48, 32))
    first, *windows = predict(classifier, [short, long]).segments
    assert first.is_whole and {each.path for each in windows} == {str(long)}
    assert windows[0].end == classifier.seconds < 4 and windows[-1].end == pytest.approx(
        16, abs=0.3
    )
