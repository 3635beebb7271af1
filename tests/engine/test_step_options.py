import pytest
import torch
from mmengine.hooks import Hook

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
