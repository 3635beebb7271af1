"""The parts of a config that MMEngine reads by hand, written as the signatures that they lack.

Nothing calls these functions.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from mmengine import registry
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from mmengine.runner import EpochBasedTrainLoop, IterBasedTrainLoop, LogProcessor, TestLoop, ValLoop
from torch.utils.data import DataLoader

from mmvi2clr.config.kinds import Count, NotNegative, PassedTo, Positive, Whole

# Where the `type` under a key is registered. Whatever lies deeper is registered there too.
REGISTRY_OF = {
    'model': registry.MODELS,
    'data_preprocessor': registry.MODELS,
    'dataset': registry.DATASETS,
    'sampler': registry.DATA_SAMPLERS,
    'batch_sampler': registry.DATA_SAMPLERS,
    'collate_fn': registry.FUNCTIONS,
    'pipeline': registry.TRANSFORMS,
    'test_pipeline': registry.TRANSFORMS,
    'default_hooks': registry.HOOKS,
    'custom_hooks': registry.HOOKS,
    'optim_wrapper': registry.OPTIM_WRAPPERS,
    'optimizer': registry.OPTIMIZERS,
    'param_scheduler': registry.PARAM_SCHEDULERS,
    'train_cfg': registry.LOOPS,
    'val_cfg': registry.LOOPS,
    'test_cfg': registry.LOOPS,
    'val_evaluator': registry.METRICS,
    'test_evaluator': registry.METRICS,
    'log_processor': registry.LOG_PROCESSORS,
    'visualizer': registry.VISUALIZERS,
    'vis_backends': registry.VISBACKENDS,
}


def _data_prefix(video: str | None, **others: Any) -> None: ...


def _loader(
    dataset: dict,
    sampler: dict,
    batch_sampler: dict | None,
    collate_fn: dict,
    worker_init_fn: dict,
    batch_size: Count,
    num_workers: Whole,
    persistent_workers: bool | None,
    num_batch_per_epoch: Count,
) -> None: ...


def _loop(max_epochs: Count, max_iters: Count, val_interval: Count, by_epoch: bool) -> None: ...


def _optimizer(lr: NotNegative, weight_decay: NotNegative) -> None: ...


def _weight_group(lr_mult: NotNegative, decay_mult: NotNegative, **others: Any) -> None: ...


def _weight_groups(
    custom_keys: dict,
    bias_lr_mult: NotNegative,
    bias_decay_mult: NotNegative,
    norm_decay_mult: NotNegative,
    dwconv_decay_mult: NotNegative,
    flat_decay_mult: NotNegative,
    bypass_duplicate: bool,
    **others: Any,
) -> None: ...


def _loss_scale(
    enabled: bool, init_scale: Positive, growth_interval: Count, **others: Any
) -> None: ...


def _wrapper(
    optimizer: dict,
    constructor: str,
    accumulative_counts: Count,
    dtype: str | None,
    loss_scale: Annotated[Literal['dynamic'] | float | dict, PassedTo(_loss_scale)],
    paramwise_cfg: Annotated[dict | None, PassedTo(_weight_groups)],
) -> None: ...


def _scheduler(convert_to_iter_based: bool, by_epoch: bool) -> None: ...


def _norm(requires_grad: bool) -> None: ...


def _class_head(average_clips: Literal['score', 'prob'] | None) -> None: ...


def _processes(mp_start_method: str, opencv_num_threads: Whole) -> None: ...


def _ranks(backend: str, **others: Any) -> None: ...


def _environment(
    cudnn_benchmark: bool,
    mp_cfg: Annotated[dict, PassedTo(_processes)],
    dist_cfg: Annotated[dict, PassedTo(_ranks)],
    resource_limit: Count,
) -> None: ...


def _scaling(enable: bool, base_batch_size: Count) -> None: ...


def _randomness(seed: Whole | None, diff_rank_seed: bool, deterministic: bool) -> None: ...


def _imports(imports: str | Sequence[str] | None, allow_failed_imports: bool) -> None: ...


def hook(priority: str | int) -> None: ...


_Loader = Annotated[dict | None, PassedTo(_loader, DataLoader)]


def top_level(
    model: dict,
    data_preprocessor: Annotated[dict | None, PassedTo('ClsDataPreprocessor')],
    train_dataloader: _Loader,
    val_dataloader: _Loader,
    test_dataloader: _Loader,
    train_cfg: Annotated[dict | None, PassedTo(EpochBasedTrainLoop, IterBasedTrainLoop)],
    val_cfg: Annotated[dict | None, PassedTo(ValLoop)],
    test_cfg: Annotated[dict | None, PassedTo(TestLoop)],
    val_evaluator: dict | list | None,
    test_evaluator: dict | list | None,
    optim_wrapper: Annotated[dict | None, PassedTo(OptimWrapper, DefaultOptimWrapperConstructor)],
    param_scheduler: dict | list | None,
    auto_scale_lr: Annotated[dict | None, PassedTo(_scaling)],
    default_hooks: dict | None,
    custom_hooks: list | None,
    custom_imports: Annotated[dict | None, PassedTo(_imports)],
    default_scope: str | None,
    env_cfg: Annotated[dict, PassedTo(_environment)],
    log_processor: Annotated[dict | None, PassedTo(LogProcessor)],
    log_level: str | int,
    visualizer: dict | None,
    randomness: Annotated[dict | None, PassedTo(_randomness)],
    work_dir: str | None,
    load_from: str | None,
    resume: bool | Literal['auto'] | None,
    launcher: Literal['none', 'pytorch', 'slurm', 'mpi'],
    experiment_name: str | None,
    runner_type: str,
    sync_bn: Literal['torch', 'mmcv'] | None,
    compile: bool | dict | None,
    model_wrapper_cfg: dict | None,
    find_unused_parameters: bool,
    activation_checkpointing: str | list | None,
    efficient_conv_bn_eval: str | list | None,
    classes: Sequence[str] | None,
    default_encoder: str | None,
    test_pipeline: list,
) -> None: ...


# What MMEngine takes out of the dict under a key, or knows better than the component there.
READ_FIRST: dict[str, Any] = {
    'train_cfg': _loop,
    'optimizer': _optimizer,
    'optim_wrapper': _wrapper,
    'param_scheduler': _scheduler,
    'norm_cfg': _norm,
    'cls_head': _class_head,  # MMAction2 annotates it as a dict
    'data_prefix': _data_prefix,
    'gallery_prefix': _data_prefix,
    'default_hooks.*': hook,
    'custom_hooks': hook,
    'custom_keys.*': _weight_group,
}
