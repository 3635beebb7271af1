from typing import Any

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.engine.embedding import embed_batches, fixed_loader
from mmvi2clr.engine.hooks.bad_videos import BadVideosHook
from mmvi2clr.engine.runners import hook_of, require_same_tensors, unwrap
from mmvi2clr.utils.checkpoint import KEY, pack_names


@HOOKS.register_module()
class BankHook(Hook):
    """Gives the model its bank: restored, or else filled by one pass over fixed views.

    `resumed` is the checkpoint's state until the first epoch is done, if that state still applies.
    """

    priority = 36  # after BatchNormHook

    def __init__(self) -> None:
        self.resumed: dict[str, Any] = {}
        self._filled_at: int | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        # This also fires for `load_from`, which takes only the weights.
        require_same_tensors(runner, checkpoint)
        self.resumed = checkpoint.get(KEY, {})

    def before_train(self, runner: Runner) -> None:
        model, videos = unwrap(runner.model), runner.train_dataloader.dataset.videos
        self._names = pack_names(videos.names())
        model.bank = model.new_bank(len(videos))
        saved, self.resumed = self.resumed, {}
        if runner.epoch == 0:
            return
        same_videos = saved.get('videos') == self._names
        if same_videos and model.bank.fits(saved['bank']):
            model.bank.load_state_dict(saved['bank'])
            self.resumed = saved
        else:
            runner.logger.warning(
                f'The {"streams" if same_videos else "videos"} are not those of the checkpoint, so '
                'its bank and clusters are dropped and made afresh. The weights and the optimiser '
                'are kept.'
            )

    def before_train_epoch(self, runner: Runner) -> None:
        if self._filled_at is None and not self.resumed:
            self.fill(runner)

    def fill(self, runner: Runner) -> None:
        """Replaces every row, at most once an epoch. All ranks must call it."""
        if self._filled_at == runner.epoch:
            return
        model, loader = unwrap(runner.model), runner.train_dataloader
        bad_videos = hook_of(runner, BadVideosHook)
        fixed = fixed_loader(loader.dataset, loader.batch_size, loader.num_workers)
        dtype = getattr(runner.optim_wrapper, 'cast_dtype', None)
        for batch, outputs in embed_batches(model, fixed, dtype):
            index, readable = model.data_preprocessor.cast_data([batch['index'], batch['readable']])
            model.bank.write(index, outputs, readable, momentum=0)
            bad_videos.note(batch)
        model.bank.synchronize()
        bad_videos.settle()
        self._filled_at = runner.epoch

    def after_train_epoch(self, runner: Runner) -> None:
        unwrap(runner.model).bank.synchronize()
        self.resumed, self._filled_at = {}, runner.epoch

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        bank = unwrap(runner.model).bank.state_dict()
        checkpoint.setdefault(KEY, {}).update(videos=self._names, bank=bank)
