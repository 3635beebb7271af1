"""Making one config run on a laptop and on a cluster."""

import logging

import torch
from mmengine import Config
from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, RUNNERS
from mmengine.runner import Runner

from mmvi2clr.config.files import is_pretraining
from mmvi2clr.engine.ranks import start_ranks
from mmvi2clr.models.completion import complete_pretraining, require_safe_rate
from mmvi2clr.utils.machine import default_workers, lacks_gpu

_DATA_PARALLEL = ('PortableDataParallel', 'MMDistributedDataParallel')
_STOCK_HOOKS = ('runtime_info', 'timer', 'sampler_seed', 'logger', 'param_scheduler', 'checkpoint')

logger = logging.getLogger('mmvi2clr')


@RUNNERS.register_module()
class StockRunnerBuilder:
    """Builds MMEngine's own `Runner`, after `fit_to_machine`.

    A config names it, so that scripts such as MMAction2's `train.py` also run without a GPU.
    """

    @staticmethod
    def from_cfg(cfg: Config) -> Runner:
        fit_to_machine(cfg)
        return Runner.from_cfg(cfg)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class PortablePrecisionConstructor(DefaultOptimWrapperConstructor):
    """MMEngine's constructor, but mixed precision falls back to what the device has.

    That is fp16 with loss scaling on a GPU without bf16, and fp32 on a CPU. There, torch 2.14's
    bf16 convolutions, 2D and 3D, give wrong gradients when they stride over a very small map.

    Args:
        optim_wrapper_cfg: The config's `optim_wrapper`.
        paramwise_cfg: Its options for single layers, as in MMEngine.
    """

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        super().__init__(optim_wrapper_cfg, paramwise_cfg)
        wrapper = self.optim_wrapper_cfg
        if wrapper.get('type') != 'AmpOptimWrapper':
            return
        wants_bf16 = wrapper.get('dtype') == 'bfloat16'
        if lacks_gpu():
            logger.warning('Mixed precision needs a GPU, so this run uses fp32.')
            wrapper['type'] = 'OptimWrapper'
            for name in ('dtype', 'loss_scale', 'use_fsdp'):
                wrapper.pop(name, None)
        elif wants_bf16 and torch.cuda.is_available() and not torch.cuda.is_bf16_supported(False):
            logger.warning('This GPU has no bf16, so this run uses fp16 with loss scaling.')
            wrapper.update(dtype='float16', loss_scale='dynamic')


def use_mixed_precision(cfg: Config) -> None:
    """Asks for bf16, which needs no loss scaling, unless the config has chosen a precision."""
    wrapper = cfg.optim_wrapper
    if wrapper.get('type', 'OptimWrapper') == 'OptimWrapper':
        wrapper.update(type='AmpOptimWrapper', dtype='bfloat16', loss_scale={'enabled': False})


def fit_to_machine(cfg: Config) -> None:
    """Joins the other ranks, and sets the options of `cfg` that follow from its others."""
    start_ranks(cfg.get('launcher', 'none'), cfg.get('env_cfg', {}).get('dist_cfg'))
    complete_pretraining(cfg)
    require_safe_rate(cfg)
    for part in ('train', 'val', 'test'):
        if cfg.get(f'{part}_dataloader'):
            fit_loader(cfg[f'{part}_dataloader'])
    if (cfg.get('optim_wrapper') or {}).get('type') == 'AmpOptimWrapper':
        cfg.optim_wrapper.setdefault('constructor', 'PortablePrecisionConstructor')
    if is_pretraining(cfg) and cfg.get('compile') not in (None, False):
        # MMEngine would compile the whole step, and recompile it for every number of clusters.
        cfg.model.compile_backbones = cfg.compile
        cfg.compile = False
    _fit_model_wrapper(cfg)
    # None turns a hook off, which MMEngine allows only for its own six.
    for name, hook in list((cfg.get('default_hooks') or {}).items()):
        if hook is None and name not in _STOCK_HOOKS:
            del cfg.default_hooks[name]


def fit_loader(loader: dict) -> None:
    if loader.get('num_workers') is None:
        loader['num_workers'] = default_workers()
    if not loader['num_workers']:
        loader.pop('persistent_workers', None)
        loader.pop('prefetch_factor', None)
    elif loader.get('persistent_workers', False) is None:
        loader['persistent_workers'] = True
    if not torch.cuda.is_available():
        loader.pop('pin_memory', None)


def _fit_model_wrapper(cfg: Config) -> None:
    """Hands MMEngine's top-level options for several ranks to our wrapper."""
    wrapper = dict(cfg.get('model_wrapper_cfg') or {})
    if wrapper.get('type', 'PortableDataParallel') not in _DATA_PARALLEL:
        return
    wrapper['type'] = 'PortableDataParallel'
    if 'find_unused_parameters' in cfg:
        wrapper['find_unused_parameters'] = cfg.find_unused_parameters
    if cfg.get('sync_bn'):
        wrapper['sync_bn'] = True
        cfg.sync_bn = None  # or the runner would convert the layers itself
        if cfg.model.get('compile_backbones') and cfg.get('launcher', 'none') != 'none':
            logger.warning(
                'Every synchronised BatchNorm layer breaks the compiled graph, so compiling gains '
                'little. Choose one: --cfg-options sync_bn=None, or compile=False.'
            )
    cfg.model_wrapper_cfg = wrapper
