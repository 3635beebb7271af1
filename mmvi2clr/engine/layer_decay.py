"""Lower learning rates for a video encoder that starts from weights."""

from mmengine.optim import OptimWrapper
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn

from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.run.fit_to_machine import PortablePrecisionConstructor
from mmvi2clr.models.depth import parameter_depths


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class LayerDecayConstructor(PortablePrecisionConstructor):
    """`PortablePrecisionConstructor`, with a rate that falls towards the video encoder's input.

    `paramwise_cfg.backbone_lr_mult` is a pair: the factor on the rate at the input, and that at the
    output. Between them it grows geometrically. The heads, which are new, keep the whole rate.
    """

    def __call__(self, model: nn.Module) -> OptimWrapper:
        wrapper = super().__call__(model)
        network = unwrap(model)
        depths = parameter_depths(network.backbone, network.clip_shape)
        first, last = self.paramwise_cfg['backbone_lr_mult']
        for group in wrapper.optimizer.param_groups:
            (parameter,) = group['params']
            if parameter in depths:
                group['lr'] *= first * (last / first) ** depths[parameter]
        return wrapper
