"""The parts of a config that MMEngine reads by hand, so that no signature tells their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mmengine import registry
from mmengine.optim import OptimWrapper
from mmengine.runner import EpochBasedTrainLoop, LogProcessor, TestLoop, ValLoop
from torch.utils.data import DataLoader

from mmvi2clr.config.kinds import Count, NotNegative, Positive, Whole


@dataclass(frozen=True)
class Section:
    """What is known of the dict under a key.

    Attributes:
        registry: Where its `type` must be registered.
        default: What receives its keys if it names no `type`.
        keys: The keys that MMEngine takes out of it first, each with its annotation.
        is_open: Whether it may hold other keys too.
        is_named: Whether its keys are names that the user chooses, each for a component.
    """

    registry: Any = None
    default: Any = None
    keys: dict[str, Any] = field(default_factory=dict)
    is_open: bool = False
    is_named: bool = False


TOP_LEVEL: dict[str, Any] = {
    'format_version': Count,
    'model': dict,
    'recognizer': str | None,
    'data_preprocessor': dict | None,
    'train_dataloader': dict | None,
    'val_dataloader': dict | None,
    'test_dataloader': dict | None,
    'train_cfg': dict | None,
    'val_cfg': dict | None,
    'test_cfg': dict | None,
    'val_evaluator': dict | list | None,
    'test_evaluator': dict | list | None,
    'optim_wrapper': dict | None,
    'param_scheduler': dict | list | None,
    'auto_scale_lr': dict | None,
    'default_hooks': dict[str, dict | None] | None,
    'custom_hooks': list | None,
    'custom_imports': dict | None,
    'default_scope': str | None,
    'env_cfg': dict,
    'log_processor': dict | None,
    'log_level': str | int,
    'visualizer': dict | None,
    'randomness': dict | None,
    'work_dir': str | None,
    'load_from': str | None,
    'resume': bool | Literal['auto'] | None,
    'launcher': Literal['none', 'pytorch', 'slurm', 'mpi'],
    'experiment_name': str | None,
    'runner_type': str,
    'sync_bn': Literal['torch', 'mmcv'] | None,
    'compile': bool | dict | None,
    'model_wrapper_cfg': dict | None,
    'find_unused_parameters': bool,
    'activation_checkpointing': str | list | None,
    'efficient_conv_bn_eval': str | list | None,
    'classes': Sequence[str] | None,
    'default_encoder': str | None,
    'two_streams': dict | None,
    'test_pipeline': list,
}

_LOADER = Section(
    default=DataLoader,
    keys={
        'dataset': dict,
        'sampler': dict,
        'batch_sampler': dict | None,
        'collate_fn': dict,
        'worker_init_fn': dict,
        'batch_size': Count,
        'num_workers': Whole,
        'persistent_workers': bool | None,
        'num_batch_per_epoch': Count,
    },
)
_HOOK = Section(registry.HOOKS, keys={'priority': str | int})
_PREFIX = Section(keys={'video': str | None}, is_open=True)
_RATES = (
    'bias_lr_mult',
    'bias_decay_mult',
    'norm_decay_mult',
    'flat_decay_mult',
    'dwconv_decay_mult',
)

# By the key that holds the dict, or a list of such dicts. `KEY.*` is any other key under KEY.
SECTIONS = {
    'model': Section(registry.MODELS),
    'model.*': Section(registry.MODELS),
    'model.losses': Section(is_named=True),
    'losses.*': Section(registry.MODELS),
    'data_preprocessor': Section(registry.MODELS, default='ClsDataPreprocessor'),
    'model.init_cfg': Section(),
    'norm_cfg': Section(keys={'requires_grad': bool}),
    # MMAction2 annotates this text as a dict.
    'model.cls_head': Section(
        registry.MODELS, keys={'average_clips': Literal['score', 'prob'] | None}
    ),
    'train_dataloader': _LOADER,
    'val_dataloader': _LOADER,
    'test_dataloader': _LOADER,
    'dataset': Section(registry.DATASETS),
    'datasets': Section(registry.DATASETS),
    'data_prefix': _PREFIX,
    'gallery_prefix': _PREFIX,
    'sampler': Section(registry.DATA_SAMPLERS),
    'batch_sampler': Section(registry.DATA_SAMPLERS),
    'collate_fn': Section(registry.FUNCTIONS),
    'pipeline': Section(registry.TRANSFORMS),
    'test_pipeline': Section(registry.TRANSFORMS),
    'default_hooks': Section(is_named=True),
    'default_hooks.*': _HOOK,
    'custom_hooks': _HOOK,
    'optim_wrapper': Section(
        registry.OPTIM_WRAPPERS,
        OptimWrapper,
        {
            'optimizer': dict,
            'constructor': str,
            'accumulative_counts': Count,
            'dtype': str | None,
            'loss_scale': Literal['dynamic'] | float | dict,
            'paramwise_cfg': dict | None,
        },
    ),
    'optimizer': Section(
        registry.OPTIMIZERS, keys={'lr': NotNegative, 'weight_decay': NotNegative}
    ),
    'loss_scale': Section(keys={'enabled': bool}, is_open=True),
    'paramwise_cfg': Section(
        keys={
            'custom_keys': dict[str, dict],
            'backbone_lr_mult': tuple[Positive, Positive],
            **dict.fromkeys(_RATES, NotNegative),
        },
        is_open=True,
    ),
    'custom_keys.*': Section(
        keys={'lr_mult': NotNegative, 'decay_mult': NotNegative}, is_open=True
    ),
    'param_scheduler': Section(
        registry.PARAM_SCHEDULERS, keys={'convert_to_iter_based': bool, 'by_epoch': bool}
    ),
    'train_cfg': Section(
        registry.LOOPS,
        EpochBasedTrainLoop,
        {'max_epochs': Count, 'max_iters': Count, 'val_interval': Count, 'by_epoch': bool},
    ),
    'val_cfg': Section(registry.LOOPS, ValLoop),
    'test_cfg': Section(registry.LOOPS, TestLoop),
    'val_evaluator': Section(registry.METRICS),
    'test_evaluator': Section(registry.METRICS),
    'log_processor': Section(registry.LOG_PROCESSORS, LogProcessor),
    'visualizer': Section(registry.VISUALIZERS),
    'vis_backends': Section(registry.VISBACKENDS),
    'two_streams': Section(keys={'lr_mult': NotNegative}),
    'auto_scale_lr': Section(keys={'enable': bool, 'base_batch_size': Count}),
    'custom_imports': Section(
        keys={'imports': str | Sequence[str] | None, 'allow_failed_imports': bool}
    ),
    'env_cfg': Section(
        keys={'cudnn_benchmark': bool, 'mp_cfg': dict, 'dist_cfg': dict, 'resource_limit': Count}
    ),
    'mp_cfg': Section(keys={'mp_start_method': str, 'opencv_num_threads': Whole}),
    'dist_cfg': Section(keys={'backend': str}, is_open=True),
    'randomness': Section(
        keys={'seed': Whole | None, 'diff_rank_seed': bool, 'deterministic': bool}
    ),
}
