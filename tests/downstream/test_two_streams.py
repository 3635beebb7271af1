"""A fine-tune starts as the probe on both streams, and is never scored on its training videos."""

import pickle
import shutil
import uuid

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.dataset import Compose

from mmvi2clr import apis
from mmvi2clr.cli import main
from mmvi2clr.datasets import read_frames
from mmvi2clr.utils.errors import InputError, TrainingError
from tests.apis.test_cluster import table
from tests.downstream.classifiers import BRIEF, command, tensors_under
from tests.runs import guided_config, log_of, train


def labels_of(videos, pattern):
    return {str(path): path.parent.name for path in sorted(videos.glob(pattern))}


def tune(start, labels, folder, val_videos=None, **options):
    options = {**BRIEF, 'load_from': start, 'experiment_name': uuid.uuid4().hex[:8], **options}
    return apis.train(
        'finetune_tiny', labels, val_videos=val_videos, work_dir=folder, seed=0, cfg_options=options
    )


@pytest.fixture(scope='module')
def guided(videos, teacher, tmp_path_factory):
    return train(guided_config(videos, tmp_path_factory.mktemp('guided'), teacher)).work_dir


@pytest.fixture(scope='module')
def tuned(guided, videos, tmp_path_factory):
    """Trained on two videos of each class, and validated on those and the five others."""
    return tune(guided, labels_of(videos, '*/*_00[01].mp4'), tmp_path_factory.mktemp('t'), videos)


@pytest.mark.parametrize('start', ['guided', 'checkpoint'])
def test_before_it_learns_it_gives_the_probes_answers(start, videos, tmp_path, request):
    start = request.getfixturevalue(start)
    labels = labels_of(videos, '*/*_00[01].mp4') | labels_of(videos, 'bounce/*')
    still = tune(start, labels, tmp_path, **{'optim_wrapper.optimizer.lr': 0})
    share = apis.load_classifier(still).probe.standardizer.video_share
    fitted = apis.fit(start, labels, video_share=share).classifier
    expected = apis.predict(fitted, videos)
    found = apis.predict(still, videos)
    assert [row.label for row in found.rows] == [row.label for row in expected.rows]
    balanced = expected.scores / fitted.probe.thresholds
    np.testing.assert_allclose(found.scores, balanced / balanced.sum(1, keepdims=True), atol=1e-3)


def test_only_the_video_encoders_weights_and_the_head_learn(tuned, guided):
    files = (f'{guided}/epoch_3.pth', tuned / 'epoch_1.pth')
    before, after = (tensors_under('backbone.', file) for file in files)
    changed = {name.split('.')[-1] for name in before if not before[name].equal(after[name])}
    assert 'weight' in changed and 'running_mean' not in changed
    image = tensors_under('image_backbone.', files[0])
    torch.testing.assert_close(tensors_under('frozen.image_backbone.', files[1]), image)


def test_predict_test_and_mmaction2s_inference_agree(tuned, videos, tmp_path):
    from mmaction.apis import inference_recognizer, init_recognizer

    config = tuned / 'finetune_tiny.py'
    predicted = apis.predict(tuned, videos)
    scores = {row.video: each for row, each in zip(predicted.rows, predicted.scores, strict=True)}
    result = apis.test(config, tuned, videos, work_dir=tmp_path, dump=tmp_path / 'scores.pkl')
    dumped = pickle.loads((tmp_path / 'scores.pkl').read_bytes())
    assert {each['video'] for each in dumped} == set(labels_of(videos, '*/*_00[23].mp4'))
    for each in dumped:
        np.testing.assert_allclose(each['pred_score'], scores[each['video']], atol=1e-3)
    assert apis.test(tuned, videos=videos)['acc/top1'] == pytest.approx(result['acc/top1'])

    model = init_recognizer(config, f'{tuned}/epoch_1.pth', 'cpu')
    video = str(videos / 'spin/spin_002.mp4')
    found = inference_recognizer(model, video).pred_score
    np.testing.assert_allclose(found, scores[video], atol=1e-3)


@pytest.mark.parametrize('fixture, name', [('tuned', 'tiny'), ('classifier', 'videos')])
def test_frames_in_memory_work_in_mmaction2(fixture, name, videos, request):
    from mmaction.apis import inference_recognizer
    from mmaction.apis.inferencers import ActionRecogInferencer

    folder = request.getfixturevalue(fixture)
    files = (f'{folder}/finetune_{name}.py', f'{folder}/epoch_1.pth')
    inferencer = ActionRecogInferencer(*files, device='cpu', input_format='array')
    reader = Config.fromfile(files[0]).test_pipeline[0]
    span = np.arange(reader.clip_len * reader.frame_interval)
    frames = read_frames(str(videos / 'spin/spin_002.mp4'), span)
    expected = apis.predict(folder, frames).scores[0]
    (found,) = inferencer(frames, return_datasamples=True)['predictions']
    np.testing.assert_allclose(found.pred_score, expected, atol=1e-3)

    # long_video_demo.py is not in MMAction2's wheel. It edits the pipeline in this way.
    steps = list(inferencer.cfg.test_pipeline)
    (sampler,) = [step for step in steps if 'SampleFrames' in step['type']]
    steps.remove(sampler)
    steps.insert(1, {'type': 'ArrayDecode'})
    assert sampler['clip_len'] * sampler['num_clips'] == len(frames)
    window = {'array': list(frames), 'frame_inds': span, 'modality': 'RGB', 'label': -1}
    found = inference_recognizer(inferencer.model, window, Compose(steps))
    np.testing.assert_allclose(found.pred_score, expected, atol=1e-3)


def test_it_exports_as_the_probe_does(tuned, tmp_path):
    apis.export(tuned, video=tmp_path / 'video.pth', onnx=tmp_path / 'classifier.onnx')
    learnt = tensors_under('backbone.', tuned / 'epoch_1.pth')
    torch.testing.assert_close(tensors_under('backbone.', tmp_path / 'video.pth'), learnt)


def test_its_exported_encoder_remembers_the_labelled_videos(tuned, videos, tmp_path):
    apis.export(tuned, video=tmp_path / 'video.pth')
    classifier = apis.fit(tmp_path / 'video.pth', labels_of(videos, '*/*_002.mp4')).classifier
    with pytest.raises(InputError, match='all 8 videos were trained on'):
        apis.test(classifier, videos=labels_of(videos, '*/*_00[01].mp4'))


def test_it_goes_on_with_other_classes(tuned, videos, tmp_path):
    again = tune(tuned, labels_of(videos, 's*/*_002.mp4'), tmp_path)
    assert apis.load_classifier(again).classes == ['spin', 'sway']
    with pytest.raises(InputError, match='all 6 videos were trained on'):
        apis.test(again, videos=labels_of(videos, 's*/*'))


def test_validation_and_test_leave_training_videos_out(tuned, guided, videos, tmp_path, capsys):
    assert 'leaving out 8 of 13 videos' in log_of(tuned)
    file = str(tmp_path / 'classifier.pth')
    apis.fit(guided, labels_of(videos, '*/*_00[01].mp4'), output=file)
    moved = str(shutil.copytree(videos, tmp_path / 'moved'))
    for flags, count in (([], 5), (['--keep-seen'], 13)):
        assert main(['test', file, '--videos', moved, '--work-dir', str(tmp_path), *flags]) == 0
        assert sum(int(row['videos']) for row in table(tmp_path / 'by_class.csv')) == count
    right = [f'/{row.label}/' in row.video for row in apis.predict(file, videos).rows]
    assert f'acc/top1: {np.mean(right):.4f}' in capsys.readouterr().out


def test_evaluate_leaves_out_what_was_pretrained_on(videos, teacher, tmp_path):
    options = {'train_cfg.max_epochs': 1}
    cfg = guided_config(videos, tmp_path, teacher, options, val_videos=videos)
    pretrained_on = list(labels_of(videos, '*/*_00[01].mp4'))
    cfg.train_dataloader.dataset.ann_file = cfg.val_dataloader.dataset.gallery_file = pretrained_on
    assert train(cfg).message_hub.get_scalar('val/retrieval/queries').current() == 5

    gallery = labels_of(videos, '*/*_000.mp4')
    for keep_seen, count in ((False, 5), (True, 9)):
        result = apis.evaluate(
            tmp_path, gallery, labels_of(videos, '*/*_00[123].mp4'), keep_seen=keep_seen
        )
        assert len(result['joint']['pretrained']['R@1'].hits) == count


def test_one_answer_for_all_is_an_error_and_is_not_deployed(guided, videos, tmp_path):
    # No classifier can tell two copies of one video apart.
    for name in ('a', 'b'):
        shutil.copy(videos / 'spin/spin_000.mp4', tmp_path / f'{name}.mp4')
    labels = {tmp_path / 'a.mp4': 'calm', tmp_path / 'b.mp4': 'fight'}
    with pytest.raises(TrainingError, match='for all 2 training videos.*mmvi2clr fit'):
        tune(guided, labels, tmp_path / 'run', two_streams=None)
    with pytest.raises(InputError, match='for all 2 training videos'):
        apis.export(tmp_path / 'run', onnx=tmp_path / 'classifier.onnx')


def test_random_weights_must_be_asked_for(classifier, videos, tmp_path):
    with pytest.raises(InputError, match='load_from=RUN.*default_encoder'):
        tune(None, videos, tmp_path)
    saved = classifier / 'finetune_videos.py'
    with pytest.raises(InputError, match='names no checkpoint'):
        apis.train(saved, work_dir=tmp_path, cfg_options={'load_from': None})
    asked = {'load_from': None, 'default_encoder': 'vi2clr_tiny', 'experiment_name': 'asked'}
    apis.train(saved, work_dir=tmp_path, cfg_options=asked)
    assert 'starts from random weights' in log_of(tmp_path)


def test_barcodes_are_two_classes(checkpoint, videos, tmp_path):
    rows = [f'{videos}/spin/spin_000.mp4,4006381333931', f'{videos}/sway/sway_000.mp4,590123412345']
    (tmp_path / 'barcodes.csv').write_text('\n'.join(['video,label', *rows]))
    run = tune(checkpoint, tmp_path / 'barcodes.csv', tmp_path / 'run')
    assert apis.load_classifier(run).classes == ['4006381333931', '590123412345']


def test_a_fine_tune_from_an_export_starts_as_its_probe(finished_run, videos, tmp_path):
    export = tmp_path / 'video.pth'
    apis.export(finished_run.work_dir, video=export)
    options = {**BRIEF, 'load_from': export, 'optim_wrapper.optimizer.lr': 0}
    words = ('train', 'finetune_tiny', '--videos', videos, '--work-dir', tmp_path / 'run')
    assert command(*words, **options) == 0
    probe = apis.fit(export, videos).classifier
    tuned, fitted = (apis.predict(each, videos).rows for each in (tmp_path / 'run', probe))
    agreeing = [first.label == second.label for first, second in zip(tuned, fitted, strict=True)]
    assert sum(agreeing) >= 12 and len({row.label for row in tuned}) == 4
