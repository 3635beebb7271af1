import itertools

import pytest
import torch
from torch.nn.functional import normalize

from mmvi2clr.models.losses import center_nce, mil_nce


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def unit(*shape):
    return normalize(torch.randn(*shape, dtype=torch.float64), dim=-1)


def assert_same_value_and_gradient(loss, formula, embeddings):
    for dtype, tolerance in ((torch.float64, 1e-10), (torch.float32, 2e-5)):
        ours, plain = (
            embeddings.to(dtype).clone().requires_grad_(),
            embeddings.clone().requires_grad_(),
        )
        value, expected = loss(ours), formula(plain)
        torch.testing.assert_close(value.double(), expected, rtol=tolerance, atol=tolerance)
        value.backward()
        expected.backward()
        torch.testing.assert_close(ours.grad.double(), plain.grad, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize('batch,width,count', list(itertools.product([1, 5], [2, 32], [1, 3, 40])))
def test_center_nce_is_the_formula(batch, width, count):
    centers, labels = unit(count, width), torch.randint(count, (batch,))
    phi = torch.empty(count, dtype=torch.float64).uniform_(0.05, 0.4)

    def formula(rows):
        total = 0
        for r, own in zip(rows, labels, strict=True):
            terms = [torch.exp(r @ centers[j] / phi[j]) for j in range(count)]
            total = total - torch.log(terms[own] / sum(terms))
        return total / batch

    assert_same_value_and_gradient(
        lambda rows: center_nce(rows, centers, phi.to(rows.dtype), labels),
        formula,
        unit(batch, width),
    )


@pytest.mark.parametrize(
    'batch,width,mates,others', list(itertools.product([1, 5], [2, 32], [1, 4], [1, 30]))
)
@pytest.mark.parametrize('each_positive', [False, True])
def test_mil_nce_is_the_formula(batch, width, mates, others, each_positive):
    positives, negatives = unit(batch, mates, width), unit(others, width)
    counted = torch.rand(batch, others) < 0.8

    def formula(rows):
        total = 0
        for r, own, counts in zip(rows, positives, counted, strict=True):
            far = sum(torch.exp(r @ n / 0.1) for n in negatives[counts])
            bags = own[:, None] if each_positive else own[None]
            for bag in bags:
                near = sum(torch.exp(r @ p / 0.1) for p in bag)
                total = total - torch.log(near / (near + far)) / len(bags)
        return total / batch

    assert_same_value_and_gradient(
        lambda rows: mil_nce(rows, positives, negatives, counted, None, 0.1, each_positive),
        formula,
        unit(batch, width),
    )


def cases():
    centers, phi, labels = unit(9, 8).float(), torch.full((9,), 0.01), torch.arange(6)
    positives = unit(6, 2, 8).float()
    return [
        lambda rows, valid=None: center_nce(rows, centers, phi, labels[: len(rows)], valid),
        lambda rows, valid=None: mil_nce(rows, positives[: len(rows)], centers, None, valid, 0.01),
    ]


def test_losses_stay_in_fp32_under_autocast():
    rows = unit(6, 8).bfloat16()
    for loss in cases():
        with torch.autocast('cpu', torch.bfloat16):
            mixed = loss(rows)
        assert mixed.dtype == torch.float32
        assert mixed == loss(rows.float())


def test_invalid_rows_count_for_nothing():
    rows = unit(6, 8).float()
    for loss in cases():
        torch.testing.assert_close(loss(rows, torch.arange(6) < 4), loss(rows[:4]))
        assert loss(rows, torch.zeros(6, dtype=torch.bool)) == 0


def test_sampled_centers_estimate_the_full_loss():
    centers, labels = unit(4000, 32), torch.randint(4000, (16,))
    arguments = (
        normalize(centers[labels] + unit(16, 32)),
        centers,
        torch.full((4000,), 0.2),
        labels,
    )
    estimates = torch.stack([center_nce(*arguments, max_centers=500) for _ in range(20)])
    assert estimates.std() > 0
    assert estimates.mean().item() == pytest.approx(center_nce(*arguments).item(), abs=0.02)
