"""What hooks ask of the runner."""

from typing import Any, TypeVar

from mmengine import dist
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner

from mmvi2clr.utils.errors import InputError

RESUME_SCHEME = 'mmvi2clr-resume://'
# Calibration fills these in, and files of format 1 lack them.
_MEASURED = 'statistics.'

Kind = TypeVar('Kind')


def unwrap(model: Any) -> Any:
    return model.module if is_model_wrapper(model) else model


def hook_of(runner: Runner, kind: type[Kind]) -> Kind:
    return next(hook for hook in runner.hooks if isinstance(hook, kind))


def share_buffers(runner: Runner) -> None:
    """Without SyncBN each rank has its own statistics. All take those that rank 0 saves."""
    for buffer in runner.model.buffers():
        dist.broadcast(buffer)


def loaded_file(runner: Runner) -> str:
    return str(runner.cfg.get('load_from') or runner.work_dir).removeprefix(RESUME_SCHEME)


def require_same_tensors(runner: Runner, checkpoint: dict) -> None:
    """MMEngine would skip what is missing or misshapen, and train on with only a log line."""
    saved = checkpoint.get('state_dict', checkpoint)
    for name, tensor in unwrap(runner.model).state_dict().items():
        found = tuple(saved[name].shape) if name in saved else 'missing'
        if found != tuple(tensor.shape) and not name.startswith(_MEASURED):
            raise InputError(
                f'{loaded_file(runner)}: {name} is {found} there and {tuple(tensor.shape)} in this '
                'config. To start from one encoder, use model.video_weights or model.image_weights.'
            )
