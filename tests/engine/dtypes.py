from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmvi2clr.engine.data_parallel import unwrap


@HOOKS.register_module()
class DtypeWitness(Hook):
    """Saves in checkpoints the dtypes that training's first convolution and first loss gave."""

    def before_train(self, runner):
        model, self.seen = unwrap(runner.model), {'backbone': set(), 'loss': set()}
        for name, module in (
            ('backbone', model.backbone.conv1.conv),
            ('loss', model.losses['video']),
        ):

            def note(module, inputs, output, name=name):
                if output.requires_grad:
                    self.seen[name].add(str(output.dtype))

            module.register_forward_hook(note)

    def before_save_checkpoint(self, runner, checkpoint):
        ours = checkpoint.setdefault('mmvi2clr', {})
        ours['dtypes'] = {name: sorted(self.seen[name]) for name in self.seen}
