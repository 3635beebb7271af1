"""For each family on the Hub, a tiny random model gives its own library's features."""

import json

import numpy as np
import pytest
import timm
import torch
import transformers as T

from mmvi2clr.models.pretrained import load_pretrained
from tests.runs import guided_config, train

SIDE = 32
SMALL = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
VISION = dict(SMALL, image_size=SIDE, patch_size=8)
TEXT = dict(SMALL, vocab_size=9, bos_token_id=1, eos_token_id=2, pad_token_id=0)
SWIN = dict(image_size=SIDE, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=4)
AS_IT_IS = dict(do_resize=False, do_center_crop=False)
FRAMES = np.random.default_rng(0).integers(256, size=(4, SIDE, SIDE, 3), dtype=np.uint8)


def with_class_token(tokens):
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)


def mean_patch(tokens):
    return tokens.mean(1)


FAMILIES = {
    'clip': (
        lambda: T.CLIPModel(T.CLIPConfig(vision_config=VISION, text_config=TEXT)),
        lambda: T.CLIPImageProcessor(**AS_IT_IS),
        with_class_token,
    ),
    'siglip': (
        lambda: T.SiglipModel(T.SiglipConfig(vision_config=VISION, text_config=TEXT)),
        lambda: T.SiglipImageProcessor(do_resize=False),
        mean_patch,
    ),
    'siglip2': (
        lambda: T.Siglip2Model(T.Siglip2Config(vision_config=VISION, text_config=TEXT)),
        lambda: T.Siglip2ImageProcessor(do_resize=False, patch_size=8, max_num_patches=16),
        mean_patch,
    ),
    'vit_mae': (
        lambda: T.ViTMAEModel(T.ViTMAEConfig(**VISION)),
        lambda: T.ViTImageProcessor(do_resize=False, do_normalize=False),
        with_class_token,
    ),
    'ijepa': (
        lambda: T.IJepaModel(T.IJepaConfig(**VISION)),
        lambda: T.ViTImageProcessor(do_resize=False, rescale_factor=1 / 100),
        mean_patch,
    ),
    'swinv2': (
        lambda: T.Swinv2Model(T.Swinv2Config(**SWIN, pretrained_window_sizes=[2, 2])),
        lambda: T.ViTImageProcessor(do_resize=False, do_rescale=False),
        mean_patch,
    ),
    'convnext': (
        lambda: T.ConvNextModel(
            T.ConvNextConfig(image_size=SIDE, num_stages=2, hidden_sizes=[4, 8], depths=[1, 1])
        ),
        lambda: T.ConvNextImageProcessor(do_resize=False),
        lambda maps: maps.mean((2, 3)),
    ),
}


def seeded(build):
    torch.manual_seed(0)
    network = build().eval()
    with torch.no_grad():
        for parameter in network.parameters():  # at their initial size, settings hardly matter
            parameter.add_(0.2 * torch.randn_like(parameter))
    return network


@torch.no_grad()
def ours(folder, frames):
    """`frames` are B × H × W × 3, or B × T × H × W × 3."""
    pretrained = load_pretrained(folder)
    (spec,) = pretrained.specs.values()
    pixels = (torch.from_numpy(frames) - torch.tensor(spec.mean)) / torch.tensor(spec.std)
    return pretrained.model.backbone(pixels.movedim(-1, 1))


@pytest.mark.parametrize('family', FAMILIES)
def test_an_image_network_gives_its_librarys_features(family, tmp_path):
    build, build_processor, summary = FAMILIES[family]
    network, processor = seeded(build), build_processor()
    network.save_pretrained(tmp_path)
    if family == 'siglip':  # as transformers 5 saves a processor that has a tokenizer too
        nested = {'image_processor': json.loads(processor.to_json_string())}
        (tmp_path / 'processor_config.json').write_text(json.dumps(nested))
    else:
        processor.save_pretrained(tmp_path)
    network.config.mask_ratio = 0.0
    tower = getattr(network, 'vision_model', network)
    inputs = processor(list(FRAMES), return_tensors='pt')
    expected = summary(tower(**inputs).last_hidden_state)
    torch.testing.assert_close(ours(tmp_path, FRAMES), expected, atol=2e-4, rtol=1e-3)


def test_vivit_gets_its_processors_offset(tmp_path):
    config = T.VivitConfig(**SMALL, image_size=SIDE, num_frames=4, tubelet_size=[2, 8, 8])
    network, processor = seeded(lambda: T.VivitModel(config)), T.VivitImageProcessor(**AS_IT_IS)
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    expected = network(**processor(list(FRAMES), return_tensors='pt')).last_hidden_state.mean(1)
    torch.testing.assert_close(ours(tmp_path, FRAMES[None]), expected, atol=2e-4, rtol=1e-3)


def test_xclip_gives_its_video_towers_features(tmp_path):
    vision = dict(VISION, num_frames=4, mit_hidden_size=16, mit_num_attention_heads=2)
    config = T.XCLIPConfig(vision_config=vision, text_config=TEXT, projection_dim=16)
    network, processor = seeded(lambda: T.XCLIPModel(config)), T.VideoMAEImageProcessor(**AS_IT_IS)
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    pixels = processor(list(FRAMES), return_tensors='pt').pixel_values[0]
    expected = with_class_token(network.vision_model(pixels).last_hidden_state).mean(0, True)
    torch.testing.assert_close(ours(tmp_path, FRAMES[None]), expected, atol=2e-4, rtol=1e-3)


def test_a_network_of_timm_that_takes_one_size_gets_it(tmp_path):
    arguments = dict(embed_dim=8, depths=(1, 1), num_heads=(1, 1))
    network = timm.create_model('swin_tiny_patch4_window7_224', **arguments).eval()
    timm.models.save_for_hf(network, str(tmp_path), model_args=arguments, safe_serialization=True)
    assert ours(tmp_path, FRAMES).shape == (4, 16)


def test_a_tower_of_one_size_teaches_at_that_size(videos, tmp_path):
    seeded(lambda: T.CLIPVisionModel(T.CLIPVisionConfig(**VISION))).save_pretrained(tmp_path / 't')
    train(guided_config(videos, tmp_path / 'run', tmp_path / 't', {'train_cfg.max_epochs': 1}))
    assert load_pretrained(tmp_path / 'run').specs['image'].clip['size'] == SIDE
