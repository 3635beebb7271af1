"""Stored configs that the releases' own files do not cover."""

import json

import torch

from mmvi2clr.models import HubEncoder
from mmvi2clr.utils.migrate import lift_checkpoint, lift_config, resume_options


def old_config(**model):
    return {
        'model': {'type': 'Vi2CLR', 'backbone': {}, 'image_backbone': {}, **model},
        'default_hooks': {},
        'train_cfg': {'max_epochs': 4},
    }


def test_listed_terms_keep_their_order_weights_and_tensors():
    inner = {'type': 'MILNCE', 'temperature': 0.1, 'loss_weight': 0.5}
    terms = [
        {'type': 'MILTerm', 'stream': 'image', 'loss': inner, 'weight': 3},
        {'type': 'MILTerm', 'stream': 'image', 'target': 'video'},
        {'type': 'ProbeTerm', 'name': 'mine'},
    ]
    stored = {'format_version': 2, 'config': old_config(loss_terms=terms)}
    lifted = lift_checkpoint({'mmvi2clr': stored, 'state_dict': {'loss_terms.2.bias': 7}})
    first, second, third = lifted['mmvi2clr']['config']['model']['losses'].items()
    options = dict(type='MILNCE', stream='image', temperature=0.1, each_positive=False, weight=1.5)
    assert first == ('image', options)
    assert second[0] == 'image_1' and second[1]['each_positive']
    assert third == ('mine', {'type': 'ProbeTerm'})
    assert lifted['state_dict'] == {'losses.mine.bias': 7}


def test_a_users_own_sampler_gets_none_of_the_short_keys():
    config = old_config(loss_terms=[], positives={'type': 'Mine'}, num_positives=3, num_negatives=9)
    model = lift_config(config)['model']
    assert model['positives'] == {'type': 'Mine'} and model['negatives']['count'] == 9


def test_current_and_foreign_configs_are_left_alone():
    for config in (lift_config(old_config(loss_terms=[])), {'model': {'type': 'Recognizer3D'}}):
        assert lift_config(config) is config


def test_a_stored_network_without_a_class_token_keeps_its_width():
    sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=32)
    backbone = {'type': 'HubEncoder', 'architecture': json.dumps({'model_type': 'ijepa', **sizes})}
    export = {'mmvi2clr': {'format_version': 1, 'encoder': {'backbone': dict(backbone)}}}
    lifted = lift_checkpoint(export)['mmvi2clr']['encoder']['backbone']
    frames = torch.zeros(1, 3, 32, 32)
    assert HubEncoder(lifted['architecture'], lifted['class_token'])(frames).shape == (1, 16)
    assert HubEncoder(backbone['architecture'])(frames).shape == (1, 8)


def test_a_run_of_format_3_resumes_with_its_own_decoder_and_frame_rate():
    def config(pooling, **clip):
        clip |= {'clip_len': 8, 'size': 48}
        model = {'image_backbone': {}, 'pooling': {'type': 'MotionPooling', **pooling}}
        return {
            'format_version': 3,
            'model': model,
            'train_dataloader': {'dataset': {'clip': clip}},
        }

    checkpoint = lift_checkpoint({'mmvi2clr': {'format_version': 3, 'config': config({})}})
    assert checkpoint['mmvi2clr']['config']['model']['clip_shape'] == (8, 48, 48)
    today = config({'fps': 25}, fps=25)
    assert resume_options(checkpoint, today) == {
        'train_dataloader.dataset.clip.fps': None,
        'train_dataloader.dataset.clip.decoder': 'decord',
        'model.pooling.fps': None,
    }
    assert resume_options({'mmvi2clr': {'config': today}}, today) == {}
