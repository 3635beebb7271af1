"""Running and building downstream configs in the tests."""

import uuid

import torch

from mmvi2clr.cli import main
from mmvi2clr.config.files import load_config
from mmvi2clr.engine.run.training import build_runner
from mmvi2clr.models.backbones import pool

BRIEF = {
    'train_cfg.max_epochs': 1,
    'train_dataloader.batch_size': 4,
    'train_dataloader.num_workers': 0,
    'val_dataloader.num_workers': 0,
    'test_dataloader.num_workers': 0,
}
# The video encoder alone, which learns nothing in so few steps.
SHORT = {**BRIEF, 'two_streams': None, 'default_hooks.one_class': None}


def command(*arguments, **options):
    """Runs `mmvi2clr train` or `test`, with `options` as --cfg-options."""
    options['experiment_name'] = f'run_{uuid.uuid4().hex[:8]}'  # or runs would share a logger
    if arguments[0] == 'test':  # most tests score the few videos that they trained on
        arguments = (*arguments, '--keep-seen')
    pairs = [f'{key}={value}' for key, value in options.items()]
    return main([*map(str, arguments), '--cfg-options', *pairs])


def runner_of(name, work_dir, options=()):
    """A runner that has built its model and taken `load_from`, but has read no videos."""
    cfg = load_config(name)
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'launcher': 'none',
            'experiment_name': uuid.uuid4().hex[:8],
            **dict(options),
        }
    )
    runner = build_runner(cfg)
    runner.load_or_resume()
    return runner


def assert_same_encoder(first, second, inputs):
    for encoder in (first, second):
        encoder.cpu().eval()  # OpenMMLab's backbones return None from this
    assert len(first.state_dict()) > 10
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    with torch.no_grad():
        expected, found = pool(first(inputs)), pool(second(inputs))
    assert expected.norm() > 0
    assert (found - expected).norm() <= 1e-4 * expected.norm()


def tensors_under(prefix, checkpoint):
    state = torch.load(checkpoint, weights_only=True)['state_dict']
    found = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
    assert found
    return found
