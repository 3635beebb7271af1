"""A config for each family and backbone of MMAction2's recognition zoo, in and out."""

import shutil

import pytest
import torch
from mmengine.runner import load_checkpoint

from mmvi2clr import apis
from mmvi2clr.models.backbones import pool
from tests.models.zoo import (
    NARROW,
    SMALL_IMAGE_ENCODER,
    TWO_STAGES,
    VIT,
    pretrain,
    shrunk,
    stock_model,
)


def small_pyramid(channels):
    """TPN's neck, for a backbone whose last two stages have these widths."""
    fusion = dict(in_channels=(32, 32), mid_channels=(32, 32), out_channels=32)
    return dict(
        in_channels=channels,
        out_channels=32,
        spatial_modulation_cfg=dict(in_channels=channels, out_channels=channels[1]),
        level_fusion_cfg=fusion,
    )


MOBILE_ONE = dict(
    _delete_=True,
    num_blocks=[1] * 4,
    width_factor=[0.25] * 4,
    num_conv_branches=[1] * 4,
    num_se_blocks=[0] * 4,
)
MVIT = dict(_delete_=True, embed_dims=16, num_layers=3, num_heads=1, downscale_indices=[1])
SWIN = dict(_delete_=True, embed_dims=8, depths=[1, 1, 1, 1], num_heads=[1, 1, 1, 1])
CLIP_VIT = dict(input_resolution=32, width=24, layers=2, heads=2, n_dim=24, n_head=2, n_layers=1)
# By the start of its name, with the backbone's options that shrink it.
ZOO = {
    'c2d_r101-in1k-pre-nopool': dict(depth=18, **TWO_STAGES),
    'c2d_r50-in1k-pre_8xb32-8x8x1': dict(depth=18, **TWO_STAGES),
    'c3d': dict(out_dim=2048),
    'ircsn_ig65m-pretrained-r50-bnfrozen': dict(base_channels=8),
    'i3d_imagenet-pretrained-r50_8xb8-32x2x1': dict(base_channels=8),
    'mvit-small-p244_32xb16': dict(arch=MVIT, spatial_size=32),
    'r2plus1d_r34_8xb8-8x8x1': dict(depth=18, base_channels=8),
    'slowfast_r50_8xb8-4x16x1': dict(slow_pathway=dict(stage_blocks=(1,) * 4)),
    'slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb': NARROW,
    'swin-tiny': dict(arch=SWIN),
    'tanet_imagenet-pretrained-r50_8xb8-dense': TWO_STAGES,
    'timesformer_divST': dict(img_size=32, embed_dims=24, num_heads=2, num_transformer_layers=2),
    'tin_imagenet': dict(depth=18),
    'tpn-slowonly_r50': NARROW,
    'tpn-tsm': dict(depth=18),
    'trn': dict(depth=18, **TWO_STAGES),
    'tsm_imagenet-pretrained-mobilenetv2': dict(widen_factor=0.5),
    'tsm_imagenet-pretrained-mobileone-s4_8xb16': dict(arch=MOBILE_ONE),
    'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400': dict(depth=18),
    'tsn_imagenet-pretrained-r50_8xb32-1x1x3': dict(depth=18, **TWO_STAGES),
    'uniformer-small': dict(depth=[1] * 4, embed_dim=[8, 8, 16, 16], head_dim=8),
    'uniformerv2-base-p16-res224_clip_8xb32': dict(**CLIP_VIT, return_list=[1], mlp_dropout=[0.5]),
    'vit-base-p16_videomae-k400': VIT,
    'vit-small-p16_videomaev2': VIT,
    'x3d_s': dict(gamma_w=0.5, gamma_d=1),
    # Beyond those families: OmniSource, and TSN with the backbones of other libraries.
    'slowonly_r50_8xb16-8x8x1-256e_imagenet-kinetics400': dict(layers=[1] * 4),
    'tsn_imagenet-pretrained-dense161': dict(type='torchvision.squeezenet1_1'),
    'tsn_imagenet-pretrained-mobileone': dict(arch=MOBILE_ONE),
    'tsn_imagenet-pretrained-rn101': dict(depth=50, **TWO_STAGES),
    'tsn_imagenet-pretrained-swin': dict(type='timm.test_resnet'),
}
NECKS = {'tpn-slowonly_r50': small_pyramid((128, 256)), 'tpn-tsm': small_pyramid((256, 512))}


@pytest.mark.parametrize('name', ZOO)
def test_it_takes_a_step_and_its_export_loads_into_its_own_config(name, videos, tmp_path):
    neck = {'neck': NECKS[name]} if name in NECKS else {}
    config = shrunk(name, tmp_path, ZOO[name], **neck)
    options = {'recognizer': str(config), 'model.image_backbone': SMALL_IMAGE_ENCODER}
    runner = pretrain('vi2clr_zoo', videos, tmp_path, options)
    ours = runner.model.eval()
    # On several ranks, a parameter without a gradient would stop the run.
    stepped = runner.optim_wrapper.optimizer.state
    assert [key for key, each in ours.backbone.named_parameters() if each not in stepped] == []

    apis.export(runner.work_dir, video=tmp_path / 'video.pth')
    stock = stock_model(config)
    loaded = load_checkpoint(stock, str(tmp_path / 'video.pth'))['state_dict']
    shutil.rmtree(tmp_path)
    wanted = [key for key in stock.state_dict() if 'cls_head' not in key and 'aux_head' not in key]
    assert sorted(loaded) == sorted(wanted)

    clips = torch.randn(2, 3, *ours.clip_shape)
    takes_frames = type(stock).__name__ == 'Recognizer2D'
    with torch.no_grad():
        if type(stock).__name__ == 'RecognizerOmni':
            features = stock.backbone(clips)
        else:
            inputs = clips.transpose(1, 2).contiguous() if takes_frames else clips[:, None]
            features = stock.extract_feat(inputs)[0]
        expected = pool(features).unflatten(0, (2, -1)).mean(1)
        found = pool(ours.backbone(clips))
    assert expected.norm() > 0
    assert (found - expected).norm() <= 1e-4 * expected.norm()
