import colorsys

import pytest
import torch
from scipy.ndimage import gaussian_filter
from torchvision.transforms.functional import rgb_to_grayscale

from mmvi2clr.models import ClipPreprocessor
from mmvi2clr.models.augmentation import ClipBlur, ClipColorJitter

OFF = dict(jitter_prob=0, grey_prob=0, flip_prob=0, mean=(0, 0, 0), std=(1, 1, 1))


def batch_of(inputs, errors=None):
    errors = errors or [''] * len(inputs)
    readable = torch.tensor([not error for error in errors])
    return dict(inputs=inputs, index=torch.arange(len(inputs)), readable=readable, error=errors)


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    return torch.randint(90, 150, (8, 1, 5, 16, 16, 3), dtype=torch.uint8)


def planar(inputs):
    return inputs[:, 0].permute(0, 4, 1, 2, 3).float()


def augmented(inputs, **options):
    return ClipPreprocessor(**{**OFF, **options})(batch_of(inputs), training=True)


def test_evaluation_only_normalises(inputs):
    output = ClipPreprocessor(mean=(1, 2, 3), std=(2, 4, 8), swap_prob=1)(batch_of(inputs))
    torch.testing.assert_close(output['clips'][:, 1], (planar(inputs)[:, 1] - 2) / 4)
    assert torch.equal(output['frames'], output['clips'][:, :, 2])


@pytest.mark.parametrize('training', [False, True])
def test_the_background_scales_what_is_still_for_the_video_encoder_alone(inputs, training):
    preprocessor, clips = ClipPreprocessor(**OFF), planar(inputs)
    preprocessor.background.fill_(0.25)
    output = preprocessor(batch_of(inputs), training)
    close = dict(rtol=0, atol=0.05)
    torch.testing.assert_close(output['clips'], clips - 0.75 * clips.mean(2, True), **close)
    torch.testing.assert_close(output['frames'], clips[:, :, 2], **close)


def test_a_swap_keeps_the_motion_over_another_clips_still(inputs):
    swapped, clips = augmented(inputs, swap_prob=1)['clips'], planar(inputs)
    torch.testing.assert_close(swapped.diff(dim=2), clips.diff(dim=2), rtol=0, atol=0.05)
    torch.testing.assert_close(swapped.mean(2), clips.mean(2).roll(1, 0), rtol=0, atol=0.05)


@pytest.mark.parametrize('views', [2, 4])
def test_a_swapped_still_is_never_from_the_same_video(views):
    shades = torch.arange(3, dtype=torch.uint8).view(3, 1, 1, 1, 1, 1) * 100
    output = augmented(shades.expand(3, views, 2, 4, 4, 3), swap_prob=1)
    stills = output['clips'].mean((1, 2, 3, 4)).round().view(3, views)
    assert stills.tolist() == [[200] * views, [0] * views, [100] * views]


def test_the_image_encoder_has_its_own_normalisation(inputs):
    preprocessor = ClipPreprocessor(**OFF, image_mean=(1, 2, 3), image_std=(2, 4, 8))
    output = preprocessor(batch_of(inputs))
    torch.testing.assert_close(output['clips'], planar(inputs))
    torch.testing.assert_close(output['frames'][:, 2], (planar(inputs)[:, 2, 2] - 3) / 8)


def test_flip_grey_and_blur_match_their_references(inputs):
    clips = planar(inputs)
    close = dict(rtol=0, atol=0.05)
    torch.testing.assert_close(augmented(inputs)['clips'], clips, **close)
    torch.testing.assert_close(augmented(inputs, flip_prob=1)['clips'], clips.flip(4), **close)
    torch.testing.assert_close(ClipBlur(prob=0)(clips), clips, **close)
    grey = rgb_to_grayscale(clips.transpose(1, 2), 3).transpose(1, 2)
    torch.testing.assert_close(augmented(inputs, grey_prob=1)['clips'], grey, **close)
    blurred = torch.from_numpy(gaussian_filter(clips, (0, 0, 0, 0.8, 0.8)))
    ours = augmented(inputs, blur_prob=1, blur_sigma=(0.8, 0.8))['clips']
    torch.testing.assert_close(ours[..., 4:-4, 4:-4], blurred[..., 4:-4, 4:-4], **close)


@pytest.mark.parametrize('which', range(4))
def test_each_jitter_changes_its_own_property(inputs, which):
    strengths = [0.3 * (which == position) for position in range(4)]
    before, after = planar(inputs), augmented(inputs, jitter=strengths, jitter_prob=1)['clips']
    assert not torch.allclose(before, after, atol=1)
    grey_before, grey_after = (
        rgb_to_grayscale(x.transpose(1, 2)).flatten(1) for x in (before, after)
    )
    if which == 0:
        factors = (after / before).flatten(1)
        assert factors.std(1).max() < 1e-3 and 0.7 <= factors.min() < factors.max() <= 1.3
    elif which == 1:
        torch.testing.assert_close(grey_after.mean(1), grey_before.mean(1), rtol=0, atol=0.05)
    else:
        torch.testing.assert_close(grey_after, grey_before, rtol=0, atol=0.05)


def test_the_strongest_jitter_scales_and_turns_the_colour_as_stated(monkeypatch):
    monkeypatch.setattr(torch, 'rand', lambda *size, device: torch.full(size, 1 - 1e-6))
    pixels = torch.tensor([[120.0, 100, 90], [60, 70, 90]])
    luma, *chroma = torch.tensor([colorsys.rgb_to_yiq(*each) for each in pixels.tolist()]).T
    # Brightness by 1.1, contrast by 1.2, saturation by 1.3, and the hue by a quarter turn.
    luma = 1.1 * (luma.mean() + 1.2 * (luma - luma.mean()))
    turned = torch.stack([luma, -1.716 * chroma[1], 1.716 * chroma[0]], 1) / 255
    expected = 255 * torch.tensor([colorsys.yiq_to_rgb(*each) for each in turned.tolist()])
    jitter = ClipColorJitter((0.1, 0.2, 0.3, 0.25), prob=1, grey_prob=0)
    found = jitter(pixels.T.reshape(1, 3, 1, 1, 2)).view(3, 2).T
    torch.testing.assert_close(found, expected, rtol=0, atol=1)
    assert jitter(torch.full((1, 3, 1, 1, 1), 255.0)).max() == 255


@pytest.mark.parametrize('option', ['jitter_prob', 'grey_prob', 'blur_prob', 'flip_prob'])
def test_draws_differ_between_clips_and_not_between_frames(inputs, option):
    clips = augmented(inputs[:1, :, :1].expand(16, 1, 5, 16, 16, 3), **{option: 0.5})['clips']
    torch.testing.assert_close(clips, clips[:, :, :1].expand_as(clips))
    assert not torch.allclose(clips, clips[:1].expand_as(clips), atol=1)


def test_an_unreadable_video_is_no_blank_clip_for_batch_norm(inputs):
    inputs[0] = 0
    output = ClipPreprocessor()(batch_of(inputs, ['empty'] + [''] * 7))
    assert torch.equal(output['clips'][0], output['clips'][1])
    assert output['index'][0] == 0 and not output['readable'][0]


@pytest.mark.parametrize(
    'background,swap_prob,is_free',
    [(0, 1e-9, True), (0.5, 1e-9, False), (1, 1e-9, False), (1, 1, True), (1, 0, True)],
)
def test_a_clip_is_scene_free_unless_it_alone_shows_its_own(inputs, background, swap_prob, is_free):
    preprocessor = ClipPreprocessor(swap_prob=swap_prob)
    preprocessor.background.fill_(background)
    assert preprocessor(batch_of(inputs), training=True)['scene_free'].tolist() == [is_free] * 8


def test_only_the_background_is_saved():
    assert list(ClipPreprocessor().state_dict()) == ['background']


def test_given_augmentations_replace_the_flip_and_the_jitter(inputs):
    options = dict(flip_prob=1, grey_prob=1, augmentations=[])
    torch.testing.assert_close(augmented(inputs, **options)['clips'], planar(inputs))
