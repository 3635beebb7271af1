"""What goes into a run's checkpoint, and how the runner loads one."""

import copy
import time
from typing import Any

import mmengine
from mmengine import dist
from mmengine.runner import CheckpointLoader, Runner
from mmengine.runner.checkpoint import weights_to_cpu
from mmengine.utils import apply_to

from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.utils.checkpoint import as_plain_data, read_checkpoint
from mmvi2clr.utils.errors import InputError

# With this before a path, the runner opens the file through `_load_plain_data`.
RESUME_SCHEME = 'mmvi2clr-resume://'
# The running statistics of the joint embedding. Calibration fills them in where a file lacks them.
_CALIBRATED = 'fusion.statistics.'


def snapshot(runner: Runner, config_text: str) -> dict[str, Any]:
    """The checkpoint of the epoch that is ending, in MMEngine's layout, as a copy in memory.

    `Runner.save_checkpoint` cannot build one without writing it, laying out the config and
    calling git, which take longer than a short epoch.
    """
    meta = {
        'epoch': runner.epoch + 1,
        'iter': runner.iter,
        'cfg': config_text,
        'seed': runner.seed,
        'experiment_name': runner.experiment_name,
        'time': time.strftime('%Y%m%d_%H%M%S'),
        'mmengine_version': mmengine.__version__,
    }
    if hasattr(runner.train_dataloader.dataset, 'metainfo'):
        meta['dataset_meta'] = runner.train_dataloader.dataset.metainfo
    checkpoint = {
        'meta': meta,
        'state_dict': weights_to_cpu(unwrap(runner.model).state_dict()),
        'message_hub': _on_cpu(runner.message_hub.state_dict()),
        'optimizer': _on_cpu(runner.optim_wrapper.state_dict()),
    }
    if runner.param_schedulers is not None:
        checkpoint['param_schedulers'] = apply_to(
            runner.param_schedulers,
            lambda each: hasattr(each, 'state_dict'),
            lambda scheduler: scheduler.state_dict(),
        )
    runner.call_hook('before_save_checkpoint', checkpoint=checkpoint)
    return copy.deepcopy(checkpoint)


def _on_cpu(state: dict[str, Any]) -> dict[str, Any]:
    return apply_to(state, lambda value: hasattr(value, 'cpu'), lambda tensor: tensor.cpu())


def recorded_config(runner: Runner) -> dict[str, Any]:
    """The run's config as plain data, with the parts that published weights filled in."""
    config = runner.cfg.to_dict()
    config['model'].update(getattr(unwrap(runner.model), 'completed_config', {}))
    return as_plain_data(config)


@CheckpointLoader.register_scheme(prefixes=RESUME_SCHEME)
def _load_plain_data(filename: str, map_location: str | None = None) -> dict[str, Any]:
    """Rank 0 reads the file as plain data and sends it to the others, who need not see it."""
    path = filename.removeprefix(RESUME_SCHEME)
    message = [read_checkpoint(path) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    checkpoint = message[0]
    checkpoint.get('meta', {}).pop('config', None)  # MMEngine would execute this text
    return checkpoint


def loaded_file(runner: Runner) -> str:
    """The checkpoint that the runner starts from, for messages."""
    return str(runner.cfg.get('load_from') or runner.work_dir).removeprefix(RESUME_SCHEME)


def require_same_tensors(runner: Runner, checkpoint: dict) -> None:
    """MMEngine would skip what is missing or misshapen, and train on with only a log line."""
    saved = checkpoint.get('state_dict', checkpoint)
    for name, tensor in unwrap(runner.model).state_dict().items():
        found = tuple(saved[name].shape) if name in saved else 'missing'
        if found != tuple(tensor.shape) and not name.startswith(_CALIBRATED):
            raise InputError(
                f'{loaded_file(runner)}: {name} is {found} there and {tuple(tensor.shape)} in this '
                'config. To start from one encoder, use model.video_weights or model.image_weights.'
            )
