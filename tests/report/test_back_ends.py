import sys
from unittest.mock import MagicMock

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mmvi2clr.report.history import read_history
from tests.runs import micro_config, train


def test_the_reports_scalars_reach_tensorboard_and_wandb(videos, tmp_path, monkeypatch):
    wandb = MagicMock()
    monkeypatch.setitem(sys.modules, 'wandb', wandb)
    back_ends = [{'type': f'{name}VisBackend'} for name in ('Local', 'Tensorboard', 'Wandb')]
    train(micro_config(videos, tmp_path, {'visualizer.vis_backends': back_ends}, videos))
    series = read_history(tmp_path).series
    assert {'loss_center', 'clusters/agreement', 'clusters/phi_min', 'retrieval/video_R@1'} < {
        *series
    }
    events = EventAccumulator(str(next(tmp_path.glob('*/vis_data')))).Reload()
    logged = [call.args[0] for call in wandb.log.call_args_list]
    for name, values in series.items():
        name = f'epoch/{name}' if name.startswith('loss') else name
        expected = pytest.approx(list(values.values()), rel=1e-5)
        assert [event.value for event in events.Scalars(name)] == expected
        assert [record[name] for record in logged if name in record] == expected
    assert [event.step for event in events.Scalars('clusters/count')] == [1, 2, 3]
    # Losses count steps and the rest epochs. W&B would drop whatever came with a lower step.
    assert not any('step' in call.kwargs for call in wandb.log.call_args_list)
    assert [record['clusters/epoch'] for record in logged if 'clusters/count' in record] == [
        1,
        2,
        3,
    ]
