"""What a checkpoint's config may ask for, and what it says of its encoders."""

import pytest
import torch

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import published_clip, tensors_of
from mmvi2clr.utils.errors import InputError


@pytest.mark.parametrize(
    'name,registry',
    [
        ('ResNet3d', 'MODELS'),
        ('mmpretrain.ConvNeXt', 'MODELS'),
        ('Recognizer3D', 'MODELS'),
        ('Plain3D', 'MODELS'),
        ('DecordInit', 'TRANSFORMS'),
    ],
)
def test_components_that_only_compute_are_kept(name, registry):
    config = {'parts': [{'type': name, 'depth': 18}]}
    assert safe_to_build(config, 'run', registry) == config


@pytest.mark.parametrize(
    'part',
    [
        {'type': 'absent.Network'},
        {'type': 'HuggingFaceClassifier'},
        {'type': 'ImageClassifier'},
        {'type': 'ResNet3d', '_scope_': 'mmdet'},
    ],
)
def test_any_that_could_import_or_fetch_is_refused(part):
    with pytest.raises(InputError, match='run: needs the component'):
        safe_to_build({'parts': [part]}, 'run')


def test_options_that_would_open_a_file_are_switched_off():
    config = dict(init_cfg={}, checkpoint='a.pth', pretrained=True, pretrained2d=True, other=True)
    expected = dict(checkpoint=None, pretrained=False, pretrained2d=True, other=True)
    assert safe_to_build(config, 'run') == expected


def test_a_classifier_without_a_preprocessor_does_not_normalise():
    encoder = EncoderSpec.from_config({'model': {'type': 'Recognizer3D', 'backbone': {}}}, 'video')
    assert (encoder.mean, encoder.std) == ([0, 0, 0], [1, 1, 1])


@pytest.mark.parametrize(
    'config,clip',
    [
        ({'model_type': 'resnet'}, (224,)),
        ({'architecture': 'resnet18', 'pretrained_cfg': {'input_size': [3, 90, 96]}}, (96,)),
        ({'model_type': 'dinov2', 'image_size': 518}, (168,)),
        ({'model_type': 'videomae', 'num_frames': 32, 'image_size': 224}, (32, 4, 224, 25)),
        ({'model_type': 'vjepa2', 'frames_per_clip': 64, 'crop_size': 256}, (16, 4, 256, 25)),
    ],
)
def test_a_public_encoder_gets_the_frames_that_it_was_made_for(config, clip):
    assert tuple(published_clip(config).values()) == clip


@pytest.mark.parametrize(
    'stream,background,warns', [('video', 0.9, True), ('video', 1, False), ('image', 0.9, False)]
)
def test_a_video_encoder_that_saw_no_plain_clips_is_warned_of(stream, background, warns, caplog):
    tensors_of({'data_preprocessor.background': torch.tensor(background)}, stream)
    assert ('has not seen plain clips' in caplog.text) == warns
