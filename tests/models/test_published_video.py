"""Published video models as teachers and as starting points, and their way back."""

import json

import numpy as np
import pytest
import torch
import yaml
from torch import nn

from mmvi2clr import apis
from mmvi2clr.cli import main
from mmvi2clr.config.files import SHIPPED, shipped_configs
from mmvi2clr.models.backbones import HubEncoder
from mmvi2clr.models.completion import require_safe_rate
from mmvi2clr.models.depth import parameter_depths
from mmvi2clr.models.pretrained import load_pretrained
from mmvi2clr.utils.errors import InputError
from tests.models.zoo import pretrain, short_config, zoo_file
from tests.runs import ROOT, small_guided


@pytest.fixture(scope='module')
def vjepa(tmp_path_factory):
    """A folder like that of facebook/vjepa2-vitl-fpc64-256, with a very small random network."""
    from transformers import VJEPA2Config, VJEPA2Model

    folder = tmp_path_factory.mktemp('vjepa')
    encoder = dict(hidden_size=24, num_hidden_layers=4, num_attention_heads=2)
    predictor = {f'pred_{name}': value for name, value in encoder.items()}
    config = VJEPA2Config(crop_size=32, frames_per_clip=8, **encoder, **predictor)
    VJEPA2Model(config).save_pretrained(folder)
    norm = '{"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.2, 0.4]}'
    (folder / 'video_preprocessor_config.json').write_text(norm)
    return folder


def test_it_teaches_on_the_clip_that_is_chosen_and_only_once(vjepa, videos, tmp_path, monkeypatch):
    stills = dict(count=1, size=48, clip=dict(clip_len=4))
    options = {**small_guided(vjepa), 'model.stills': stills, 'train_cfg.max_epochs': 1}
    run = pretrain('vi2clr_tiny_guided', videos, tmp_path, options).work_dir
    pretrained = load_pretrained(run)
    spec = pretrained.views()['stills']
    assert (spec.shape, spec.frame_interval) == ((1, 4, 48, 48, 3), 4)

    shapes = []
    encode = HubEncoder.pooled_and_maps

    def counted(encoder, inputs):
        shapes.append(inputs.shape)
        return encode(encoder, inputs)

    monkeypatch.setattr(HubEncoder, 'pooled_and_maps', counted)
    rows = apis.embed(pretrained, videos, num_workers=0)
    assert rows.image.shape == (13, 24) and rows.image.std(0).all()
    assert sum(shape[0] for shape in shapes) == 13 - 4  # training has computed the others
    with pytest.raises(InputError, match='trained no network of timm or transformers'):
        apis.export(run, hub=tmp_path / 'hub')


def test_the_teachers_feature_comes_from_where_the_clip_moves(vjepa, videos, tmp_path):
    options = {**small_guided(vjepa), 'model.stills.size': 64, 'train_cfg.max_epochs': 1}
    model = pretrain('vi2clr_tiny_guided', videos, tmp_path, options).model
    stills = torch.full((1, 1, 8, 64, 64, 3), 90, dtype=torch.uint8)
    for time in range(8):
        stills[0, 0, time, 52:60, 4:12] = 255 * (time % 2)  # in the last row's first patch
    clip = model.data_preprocessor.for_image_encoder(stills[0, 0].permute(0, 3, 1, 2).float())
    with torch.no_grad():
        tokens = model.image_backbone.network(clip[None]).last_hidden_state[0]
        found = model.encode_stills({'stills': stills})[0]
    patches = tokens.reshape(4, 16, 24).mean(0)
    assert (patches - found).norm(dim=1).argmin() == 12


def test_it_cannot_be_an_image_encoder_that_learns(vjepa, videos, tmp_path):
    backbone = dict(_delete_=True, type='HubEncoder')
    options = {'model.image_backbone': backbone, 'model.image_weights': str(vjepa)}
    with pytest.raises(InputError, match='is a video model, which can teach but not learn'):
        pretrain('vi2clr_tiny', videos, tmp_path, options | {'optim_wrapper.optimizer.lr': 1e-5})


def test_it_goes_on_and_returns_to_transformers(vjepa, teacher, videos, tmp_path):
    from transformers import AutoModel

    options = {'model.video_weights': str(vjepa), 'model.image_weights': str(teacher)}
    model = pretrain('vi2clr_continued', videos, tmp_path, options).model.eval()
    assert model.clip_shape == (8, 32, 32)
    apis.export(tmp_path / 'run', hub=tmp_path / 'hub')

    before, after = (AutoModel.from_pretrained(each) for each in (vjepa, tmp_path / 'hub'))
    old, new = before.state_dict(), after.state_dict()
    changed = {'.'.join(name.split('.')[:3]) for name in old if not old[name].equal(new[name])}
    assert {'encoder.layer.2', 'encoder.layer.3'} <= changed and 'encoder.layer.0' not in changed
    assert not any(name.startswith('predictor.') for name in changed)
    clips = torch.randn(2, 3, 8, 32, 32)
    expected = after(clips.transpose(1, 2)).last_hidden_state.mean(1)
    torch.testing.assert_close(model.backbone(clips), expected, atol=1e-4, rtol=0)
    assert load_pretrained(tmp_path / 'hub').specs['video'].mean == [127.5, 102.0, 76.5]


def test_a_network_of_timm_returns_to_timm(tmp_path):
    import timm

    network = timm.create_model('test_resnet').eval()
    timm.models.save_for_hf(network, tmp_path / 'theirs', safe_serialization=True)
    apis.export(tmp_path / 'theirs', hub=tmp_path / 'ours')
    back = timm.create_model(f'local-dir:{tmp_path}/ours', pretrained=True).eval()
    frames = torch.randn(2, 3, 32, 32)
    torch.testing.assert_close(back.forward_features(frames), network.forward_features(frames))
    config = json.loads((tmp_path / 'ours/config.json').read_text())
    np.testing.assert_allclose(config['pretrained_cfg']['mean'], network.pretrained_cfg['mean'])


@pytest.mark.parametrize(
    'options,is_refused',
    [
        ({}, True),
        ({'optim_wrapper.optimizer.lr': 1e-4}, False),
        ({'optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult': 1}, False),
        ({'optim_wrapper.paramwise_cfg.custom_keys.image_backbone.lr_mult': 0.1}, True),
        ({'resume': True}, False),
    ],
)
def test_weights_never_inherit_a_rate_for_random_ones(options, is_refused, videos, tmp_path):
    options = {'model.video_weights': 'video.pth', **options}
    cfg = short_config('vi2clr_tiny_guided', videos, tmp_path, options)
    if is_refused:
        with pytest.raises(InputError, match='rate of 0.004 is for random.*lr_mult=0.025'):
            require_safe_rate(cfg)
    else:
        require_safe_rate(cfg)


def test_random_layers_are_not_frozen(videos, tmp_path):
    cfg = short_config('vi2clr_continued', videos, tmp_path, {'recognizer': str(zoo_file('x3d_s'))})
    with pytest.raises(InputError, match='freezes random layers'):
        require_safe_rate(cfg)


def test_depth_goes_by_the_order_of_use():
    class Backwards(nn.ModuleList):
        def forward(self, clips):
            return self[0](self[1](clips))

    last, first, unused = network = Backwards(nn.Conv3d(3, 3, 1) for _ in range(3))
    depths = parameter_depths(network, (2, 2, 2))
    assert [depths[each] for each in (unused.weight, first.bias, last.weight)] == [0, 0.5, 1]


def test_the_model_index_says_what_each_pretraining_config_has_run(capsys):
    (metafile,) = yaml.safe_load((ROOT / 'model-index.yml').read_text())['Import']
    models = yaml.safe_load((ROOT / metafile).read_text())['Models']
    listed = {model['Name']: ROOT / model['Config'] for model in models}
    assert listed.items() <= shipped_configs().items()
    assert {*SHIPPED.glob('*.py'), *SHIPPED.glob('ablations/*.py')} <= set(listed.values())

    assert main(['configs']) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert 'scored on small sets' in lines['vi2clr_tiny']
    assert 'a few steps in tests' in lines['vi2clr_r2plus1d_k400']
    assert 'only built in tests' in lines['finetune_s3d_k400']
