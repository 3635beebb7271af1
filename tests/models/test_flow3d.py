import pytest
import torch

from mmvi2clr.models import Flow3D
from mmvi2clr.models.backbones.flow3d import describe_motion
from mmvi2clr.utils.errors import InputError


def clip(right=0.0, down=0.0, background=0.0):
    """A bright blob moves about the middle of a frame, with stripes on its left edge."""
    time, y, x = torch.meshgrid(*(torch.arange(n) - n / 2 for n in (4, 48, 48)), indexing='ij')
    blob = 2 * (-((x - right * time) ** 2 + (y - down * time) ** 2) / 18).exp()
    stripes = background * y.sin() * (x < -18)
    return (blob + stripes).expand(1, 3, -1, -1, -1)


@pytest.mark.parametrize(('right', 'down'), [(1, 0), (-1, 0), (0, 1), (0.5, -0.5)])
def test_the_flow_has_the_direction_of_the_movement(right, down):
    flow = describe_motion(clip(right, down))[0, :2, :, 6:10, 6:10].mean((1, 2, 3))
    assert torch.cosine_similarity(flow, torch.tensor([right, down]).float(), 0) > 0.99


def test_what_stands_still_does_not_reach_the_network():
    assert not describe_motion(clip(background=1.0)).any()
    plain = describe_motion(clip(1, 0))
    torch.testing.assert_close(describe_motion(clip(1, 0, 1.0)), plain, atol=0.01, rtol=0)


def test_it_takes_any_size_and_measures_in_full_precision():
    network = Flow3D((4, 4, 4, 6))
    assert network(torch.randn(2, 3, 16, 48, 70)).shape == (2, 6, 4, 2, 3)
    seen = []
    network[0].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    with torch.autocast('cpu', torch.bfloat16):
        network.eval()(clip(1, 0))
    assert torch.equal(seen[0], describe_motion(clip(1, 0)))


def test_a_single_frame_and_a_wrong_number_of_stages_are_refused():
    with pytest.raises(InputError, match='clip_len'):
        Flow3D()(torch.zeros(1, 3, 1, 48, 48))
    with pytest.raises(InputError, match='4 numbers'):
        Flow3D((4, 8, 8, 8, 16))
