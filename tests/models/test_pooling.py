import pytest
import torch
from torch.nn.functional import interpolate

from mmvi2clr.models import FrameFeatures, MeanPooling, MotionPooling
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.motion import motion_weights

SIDE = 168


def scene():
    """A smooth random picture, wider than a frame so that the camera can pan over it."""
    coarse = torch.rand(1, 3, 20, 20, generator=torch.Generator().manual_seed(0))
    return (255 * interpolate(coarse, 2 * SIDE, mode='bilinear')[0].permute(1, 2, 0)).byte()


def stills(pan=0, subject_speed=0):
    """One video with one still. A white square stands or moves in the top right quarter."""
    frames = []
    for time in (-1, 0, 1):
        left = 80 + pan * time
        frame = scene()[80 : 80 + SIDE, left : left + SIDE].clone()
        square = 115 + (subject_speed - pan) * time
        frame[25:55, square : square + 20] = 255
        frames.append(frame)
    return torch.stack(frames)[None, None]


def tokens(side=12):
    """Channel 0 marks the top right quarter. The class token is all -1."""
    maps = torch.zeros(1, 1, 2, side, side)
    maps[:, :, 0, : side // 2, side // 2 :] = 1
    return FrameFeatures(torch.cat([-torch.ones(1, 1, 2), maps.mean((3, 4))], 2), maps)


@pytest.mark.parametrize('pan', [0, 2, -7, 14])
def test_it_looks_at_what_moves_even_if_the_camera_pans(pan):
    weights = motion_weights(stills(pan, subject_speed=6))[0, 0]
    assert weights.shape == (14, 14)
    assert weights[:7, 7:].sum() > 0.95


@pytest.mark.parametrize('side', [2, 6, 12, 16])
def test_the_feature_is_the_share_of_what_moves_and_the_rest_of_the_summary(side):
    pooled = MotionPooling(share=0.75)(tokens(side), {'stills': stills(subject_speed=6)})
    assert pooled[0].tolist() == pytest.approx([0.5, -0.25, 0.8125, 0], abs=0.02)


def test_a_frozen_feed_gets_the_plain_feature():
    views = {'stills': stills()}
    assert torch.allclose(MotionPooling()(tokens(), views), MeanPooling()(tokens(), views))


@pytest.mark.parametrize('fault', ['noise', 'flicker', 'pan'])
def test_what_changes_everywhere_is_not_motion(fault):
    view = stills(pan=6 if fault == 'pan' else 0).float()
    if fault == 'noise':
        view += 4 * torch.randn(view.shape, generator=torch.Generator().manual_seed(0))
    if fault == 'flicker':
        view[:, :, 1] += 1
    assert motion_weights(view.clamp(0, 255).byte()).sum() < 0.5


def test_a_blank_video_and_a_cut_give_finite_features():
    blank = torch.zeros_like(stills())
    cut = stills()
    cut[:, :, 2] = 0
    for view in (blank, cut):
        assert MotionPooling()(tokens(), {'stills': view}).isfinite().all()


@pytest.mark.parametrize('summary_width', [2, 5])
def test_a_convolutional_map_keeps_its_width(summary_width):
    features = FrameFeatures(torch.zeros(1, 1, summary_width), tokens(6).maps)
    pooled = MotionPooling(share=1.0)(features, {'stills': stills(subject_speed=6)})
    assert pooled[0].tolist() == pytest.approx([1, 0], abs=0.02)


def test_videos_in_a_batch_do_not_affect_each_other():
    videos = [stills(subject_speed=6), stills(pan=5), stills()]
    alone = torch.cat([motion_weights(video) for video in videos])
    assert torch.allclose(motion_weights(torch.cat(videos)), alone, atol=1e-4)


def test_an_image_encoder_that_learns_is_told_what_to_use():
    with pytest.raises(InputError, match='MeanPooling'):
        MotionPooling()(tokens(), {})
