import json
import shutil

import pytest
import timm
import torch
import torchvision
import transformers
from mmengine.registry import MODELS
from safetensors.torch import load_file, save_file

from mmvi2clr.models import HubEncoder
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.hub import model_folder, published_settings
from mmvi2clr.models.weights import load_backbone
from mmvi2clr.utils.errors import InputError

IMAGES = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))


def loaded(config, weights, stream='image'):
    scope = {'image': 'mmpretrain', 'video': 'mmaction'}[stream]
    backbone = MODELS.build({'_scope_': scope, **config})
    load_backbone(backbone, str(weights), stream)
    backbone.eval()
    return backbone


def published(weights, stream='image'):
    architecture = (model_folder(str(weights)) / 'config.json').read_text()
    return loaded(dict(type='HubEncoder', architecture=architecture), weights, stream)


@pytest.fixture
def resnet(tmp_path):
    network = torchvision.models.resnet18().eval()
    save_file(network.state_dict(), tmp_path / 'resnet.safetensors')
    network.fc = torch.nn.Identity()
    return network, tmp_path / 'resnet.safetensors'


def test_a_safetensors_file_loads_and_a_cut_one_is_refused(resnet):
    network, file = resnet
    ours = loaded(dict(type='ResNet', depth=18), file)
    torch.testing.assert_close(pool(ours(IMAGES)), network(IMAGES))
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match='resnet.safetensors: damaged'):
        loaded(dict(type='ResNet', depth=18), file)


def test_an_inflated_network_gives_a_still_clip_its_frames_features(resnet):
    network, file = resnet
    config = dict(type='ResNet3d', depth=18, pretrained2d=False, with_pool2=False)
    ours = loaded({**config, 'pool1_stride_t': 1, 'inflate': (1, 0, 1, 0)}, file, 'video')
    maps = ours(IMAGES[:, :, None].repeat(1, 1, 21, 1, 1))
    # The ends of the clip see the padding.
    torch.testing.assert_close(pool(maps[:, :, 10]), network(IMAGES), atol=1e-3, rtol=1e-3)
    with pytest.raises(InputError, match='inflated to 3D: does not fit.*missing'):
        loaded({**config, 'depth': 34}, file, 'video')


def test_a_tensor_that_the_published_file_lacks_is_never_made_up(teacher, tmp_path):
    folder = shutil.copytree(teacher, tmp_path / 'copy')
    tensors = load_file(teacher / 'model.safetensors')
    del tensors['layernorm.bias']
    save_file(tensors, folder / 'model.safetensors', {'format': 'pt'})
    with pytest.raises(InputError, match='1 tensor missing .first: network.layernorm.bias'):
        published(folder)


def test_weights_of_another_network_name_the_remedy(teacher):
    with pytest.raises(InputError, match="does not fit this config's ResNet.*HubEncoder"):
        loaded(dict(type='ResNet', depth=18), teacher)


def test_without_a_network_the_message_says_what_to_download(monkeypatch, tmp_path):
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    with pytest.raises(InputError, match='`hf download facebook/dinov2-small --local-dir'):
        model_folder('hf-hub:facebook/dinov2-small')


def test_a_stored_architecture_fetches_and_opens_nothing(teacher, tmp_path):
    config = json.loads((teacher / 'config.json').read_text())
    config |= {'attn_implementation': 'absent/kernel', 'auto_map': {'AutoModel': 'absent.Model'}}
    assert HubEncoder(json.dumps(config))(IMAGES).shape == (2, 24)
    arguments = {'checkpoint_path': str(tmp_path / 'absent.pth'), 'pretrained': True}
    HubEncoder(json.dumps({'architecture': 'test_resnet', 'model_args': arguments}))
    with pytest.raises(InputError, match='timm has no network'):
        HubEncoder(json.dumps({'architecture': f'local-dir:{tmp_path}'}))


def test_a_published_video_network_gets_clips(tmp_path):
    sizes = dict(hidden_size=12, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8)
    config = transformers.VideoMAEConfig(image_size=32, num_frames=4, **sizes)
    theirs = transformers.VideoMAEModel(config).eval()
    theirs.save_pretrained(tmp_path)
    clips = torch.randn(2, 4, 3, 32, 32)
    ours = published(tmp_path, 'video')(clips.transpose(1, 2))
    torch.testing.assert_close(ours, theirs(clips).last_hidden_state.mean(1))


def test_an_image_network_averages_a_clips_frames(teacher):
    encoder, clips = published(teacher), torch.randn(2, 3, 5, 28, 28)
    expected = torch.stack([encoder(frames) for frames in clips.unbind(2)]).mean(0)
    torch.testing.assert_close(encoder(clips), expected)


@pytest.mark.parametrize(
    'kind,more,skipped', [('vit', {}, 1), ('dinov2_with_registers', {'num_register_tokens': 2}, 3)]
)
def test_a_vit_gives_its_class_token_and_its_patches_at_any_size(kind, more, skipped):
    sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=32)
    encoder = HubEncoder(json.dumps({'model_type': kind, **sizes, **more})).eval()
    options = {'interpolate_pos_encoding': True} if kind == 'vit' else {}
    tokens = encoder.network(IMAGES, **options).last_hidden_state
    expected = torch.cat([tokens[:, 0], tokens[:, skipped:].mean(1)], 1)
    torch.testing.assert_close(encoder(IMAGES), expected)


def test_a_convolutional_network_of_timm_gives_its_features():
    encoder = HubEncoder(json.dumps({'architecture': 'test_resnet'})).eval()
    torch.testing.assert_close(encoder(IMAGES), encoder.network(IMAGES))


def test_published_weights_settle_the_network_and_its_normalisation(teacher):
    def settled(**given):
        parts = {'image_backbone': {'type': 'HubEncoder'}, 'data_preprocessor': given}
        return published_settings(parts, 'local.pth', str(teacher))

    found = settled(image_std=[51, 51, 102])
    assert found['data_preprocessor'] == dict(
        image_mean=[127.5, 102, 76.5], image_std=[51, 51, 102]
    )
    assert json.loads(found['image_backbone']['architecture'])['model_type'] == 'dinov2'
    with pytest.raises(InputError, match='expects model.data_preprocessor.image_mean'):
        settled(image_mean=[128, 102, 76.5])


def test_a_folder_without_weights_is_refused(teacher, tmp_path):
    shutil.copy(teacher / 'config.json', tmp_path)
    with pytest.raises(InputError, match='needs a config.json and weights'):
        model_folder(str(tmp_path))


def test_a_vit_of_timm_takes_another_size(tmp_path):
    theirs = timm.create_model('test_vit', dynamic_img_size=True).eval()
    timm.models.save_for_hf(theirs, str(tmp_path), safe_serialization=True)
    tokens = theirs.forward_features(IMAGES)
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
    torch.testing.assert_close(published(tmp_path)(IMAGES), expected)


@pytest.mark.hub
def test_timms_resnet_loads_as_it_is_and_into_mmpretrain_and_mmaction():
    name = 'hf-hub:timm/resnet18.a1_in1k'
    theirs = timm.create_model(f'local-dir:{model_folder(name)}', pretrained=True, num_classes=0)
    expected = theirs.eval()(IMAGES)
    torch.testing.assert_close(published(name)(IMAGES), expected)
    torch.testing.assert_close(pool(loaded(dict(type='ResNet', depth=18), name)(IMAGES)), expected)
    flat = dict(type='ResNet3dSlowOnly', depth=18, pretrained2d=False, inflate=(0, 0, 0, 0))
    torch.testing.assert_close(
        pool(loaded(flat, name, 'video')(IMAGES[:, :, None])), expected, atol=1e-3, rtol=1e-3
    )


@pytest.mark.hub
@pytest.mark.parametrize('name', ['facebook/dinov2-small', 'microsoft/resnet-50'])
def test_a_network_of_transformers_gives_its_own_pooled_output(name):
    theirs = transformers.AutoModel.from_pretrained(model_folder(f'hf-hub:{name}'))
    expected = theirs(IMAGES).pooler_output.flatten(1)
    ours = published(f'hf-hub:{name}')(IMAGES)
    torch.testing.assert_close(ours[:, : expected.shape[1]], expected, atol=1e-4, rtol=1e-4)
