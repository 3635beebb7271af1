"""The hooks of fine-tuning and of linear probes."""

from typing import Literal

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.downstream.completion import START_FROM
from mmvi2clr.downstream.same_encoder import check_features, check_inputs
from mmvi2clr.downstream.two_streams import TwoStreamRecognizer, frozen_tensors
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.run.checkpoints import loaded_file
from mmvi2clr.models.pretrained import load_state
from mmvi2clr.models.weights import load_tensors, tensors_of
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError


@HOOKS.register_module()
class HandOverHook(Hook):
    """Makes `load_from` load the whole encoder as the backbone, or stop.

    MMEngine would skip whatever does not fit. The head is loaded too if it is for these classes.

    Args:
        stream: Which encoder of a pretraining checkpoint to take.
    """

    @checked
    def __init__(self, stream: Literal['video', 'image'] = 'video') -> None:
        self.stream = stream
        self._has_backbone = False
        self._has_head = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._has_backbone = True
        if runner.cfg.get('resume'):
            self._has_head = True
            return
        model = unwrap(runner.model)
        origin = loaded_file(runner)
        load_tensors(model.backbone, tensors_of(checkpoint, self.stream), origin)
        if stored := EncoderSpec.from_checkpoint(checkpoint, self.stream):
            wanted = EncoderSpec.from_config(runner.cfg, self.stream)
            check_inputs(stored, wanted, origin)
            check_features(model.backbone, stored, wanted, self.stream, origin)

        if isinstance(model, TwoStreamRecognizer):
            load_state(model.frozen, frozen_tensors(checkpoint), origin)
            model.frozen.data_preprocessor.background.fill_(1)  # a fine-tune sees plain clips

        state = model.state_dict()
        saved = checkpoint.get('state_dict', {})
        head = [name for name in state if not name.startswith(('backbone.', 'frozen.'))]
        classes = checkpoint.get(KEY, {}).get('config', runner.cfg).get('classes')
        self._has_head = classes == runner.cfg.get('classes') and all(
            name in saved and saved[name].shape == state[name].shape for name in head
        )
        if self._has_head:
            state.update({name: saved[name] for name in head})
        else:
            runner.logger.info(f'{origin} has no head for these classes: the head is new.')
        checkpoint['state_dict'] = state

    def before_train(self, runner: Runner) -> None:
        backbone = runner.cfg.model.backbone
        if self._has_backbone or backbone.get('pretrained') or backbone.get('init_cfg'):
            return
        if not runner.cfg.get('default_encoder'):
            raise InputError(f'{runner.cfg.filename} names no checkpoint. {START_FROM}')
        runner.logger.warning('Without load_from, the backbone starts from random weights.')

    def before_test(self, runner: Runner) -> None:
        if not self._has_head:
            raise InputError(
                f"{loaded_file(runner)}: has no classifier for this config's classes. Give a "
                'checkpoint that fine-tuning wrote, with the config in its work directory.'
            )


@HOOKS.register_module()
class FreezeBackboneHook(Hook):
    """Keeps any backbone's weights and BatchNorm statistics as they are, for a linear probe.

    On several ranks the config also needs `find_unused_parameters = True`.
    """

    def before_run(self, runner: Runner) -> None:
        unwrap(runner.model).backbone.requires_grad_(False)

    def before_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict | None = None
    ) -> None:
        unwrap(runner.model).backbone.eval()
