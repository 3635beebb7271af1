"""Checkpoints that survive a kill, and that open without running code."""

from pathlib import Path
from typing import Any

from mmengine import dist
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS
from mmengine.runner import CheckpointLoader

from mmvi2clr.checkpoint import FORMAT_VERSION, KEY, plain, read_checkpoint
from mmvi2clr.engine.runners import RESUME_SCHEME, loaded_file, require_same_tensors, unwrap
from mmvi2clr.errors import InputError, TrainingError
from mmvi2clr.files import atomic_write


@register_backend('mmvi2clr_atomic')
class _AtomicBackend(LocalBackend):
    def put(self, obj: bytes, filepath: str | Path) -> None:
        with atomic_write(filepath) as file:
            file.write(obj)


@CheckpointLoader.register_scheme(prefixes=RESUME_SCHEME)
def _load_for_resume(filename: str, map_location: Any = None) -> dict[str, Any]:
    """Rank 0 reads the file as plain data and sends it to the others, who need not see it."""
    path = filename.removeprefix(RESUME_SCHEME)
    message = [read_checkpoint(path) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    checkpoint = message[0]
    checkpoint.get('meta', {}).pop('config', None)  # MMEngine would execute this text
    return checkpoint


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """MMEngine's hook, but files are whole or absent, hold only plain data, and an old one is
    deleted only once `last_checkpoint` names a newer one."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{'backend_args': {'backend': 'mmvi2clr_atomic'}, **options})
        if not self.by_epoch:
            raise InputError('SafeCheckpointHook saves between epochs only: by_epoch must be True.')

    def _save_checkpoint_with_step(self, runner: Any, step: int, meta: dict) -> None:
        self.last_ckpt = str(Path(self.out_dir, self.filename_tmpl.format(step)))
        kept = sorted({*runner.message_hub.get_info('saved_epochs', ()), step})
        stale = kept[: -self.max_keep_ckpts] if self.max_keep_ckpts > 0 else []
        runner.message_hub.update_info('saved_epochs', kept)
        runner.save_checkpoint(
            self.out_dir,
            Path(self.last_ckpt).name,
            save_optimizer=self.save_optimizer,
            save_param_scheduler=self.save_param_scheduler,
            meta=meta,
            backend_args=self.backend_args,
        )
        if dist.is_main_process():
            with atomic_write(Path(runner.work_dir, 'last_checkpoint')) as pointer:
                pointer.write(self.last_ckpt.encode())
            for old_step in stale:
                Path(self.out_dir, self.filename_tmpl.format(old_step)).unlink(missing_ok=True)

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        for name, tensor in checkpoint['state_dict'].items():
            if not tensor.isfinite().all():
                raise TrainingError(f'{name} is not finite, so the last good checkpoint is kept.')
        # Log histories are pickled objects, and only smooth the first log lines after a resume.
        hub = checkpoint['message_hub']
        hub['log_scalars'] = {}
        hub['resumed_keys'] = dict.fromkeys(hub['runtime_info'], True)
        config = runner.cfg.to_dict()
        config['model'].update(getattr(unwrap(runner.model), 'settled', {}))
        checkpoint.setdefault(KEY, {}).update(format_version=FORMAT_VERSION, config=config)
        checkpoint.update({k: plain(v) for k, v in checkpoint.items() if k != 'state_dict'})

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if not runner.cfg.get('resume'):
            return
        if 'optimizer' not in checkpoint:
            raise InputError(f'{loaded_file(runner)}: has no optimiser to resume; use load_from.')
        require_same_tensors(runner, checkpoint)
        # An epoch has another length on another number of ranks, or with other videos.
        checkpoint['meta']['iter'] = checkpoint['meta']['epoch'] * len(runner.train_dataloader)
