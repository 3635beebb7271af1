import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr.engine.scheduler import WarmupCosineLR
from tests.engine.dtypes import DtypeWitness
from tests.runs import assert_same_training, load, micro_config, train


class Gradients(Hook):
    """Records one weight's gradient from each batch, and what the optimiser is given."""

    def before_train(self, runner):
        weight = next(runner.model.backbone.parameters())
        self.of_batches, self.of_updates = [], []
        weight.register_hook(lambda gradient: self.of_batches.append(gradient.clone()))
        runner.optim_wrapper.optimizer.register_step_pre_hook(
            lambda *_: self.of_updates.append(weight.grad.clone())
        )


def test_accumulation_updates_with_the_mean_gradient_of_several_batches(videos, tmp_path):
    options = {'train_dataloader.batch_size': 3, 'train_cfg.max_epochs': 1}
    train(micro_config(videos, tmp_path / 'plain', options), [plain := Gradients()])
    options['optim_wrapper.accumulative_counts'] = 2
    train(micro_config(videos, tmp_path / 'summed', options), [summed := Gradients()])
    assert (len(plain.of_updates), len(summed.of_updates)) == (4, 2)
    torch.testing.assert_close(summed.of_batches[0], plain.of_batches[0] / 2)
    torch.testing.assert_close(summed.of_updates[1], sum(summed.of_batches[2:]))


@pytest.fixture
def graphs():
    """What torch.compile hands to the backend 'counting', which runs it unchanged."""
    seen = []
    torch._dynamo.register_backend(lambda graph, _: seen.append(graph) or graph, 'counting')
    yield seen
    torch.compiler.reset()


def test_compile_reaches_both_backbones_and_changes_no_result(
    videos, finished_run, tmp_path, graphs
):
    train(micro_config(videos, tmp_path, {'compile': {'backend': 'counting'}}))
    assert_same_training(tmp_path / 'epoch_3.pth', f'{finished_run.work_dir}/epoch_3.pth')
    code = ''.join(graph.code for graph in graphs)
    assert 'conv3d' in code and 'conv2d' in code and 'logsumexp' not in code
    assert not any('_orig_mod' in name for name in load(tmp_path / 'epoch_3.pth')['state_dict'])


def test_the_witness_of_the_gpu_tests_sees_fp32_without_amp(videos, tmp_path):
    train(micro_config(videos, tmp_path, {'train_cfg.max_epochs': 1}), [DtypeWitness()])
    seen = load(tmp_path / 'epoch_1.pth')['mmvi2clr']['dtypes']
    assert seen == {'backbone': ['torch.float32'], 'loss': ['torch.float32']}


def test_the_rate_rises_in_a_line_and_falls_as_a_cosine():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=2.0)
    scheduler, rates = WarmupCosineLR(optimizer, end=2, epoch_length=5, warmup=0.4), []
    for _ in range(10):
        rates.append(optimizer.param_groups[0]['lr'])
        optimizer.step()
        scheduler.step()
    assert rates == pytest.approx([0.4, 0.8, 1.2, 1.6, 2, 1.866, 1.5, 1, 0.5, 0.134], abs=1e-3)
