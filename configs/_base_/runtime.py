format_version = 4  # of this config's keys
custom_imports = dict(imports=['mmvi2clr.plugin'])
default_scope = 'mmaction'

# MMEngine's own Runner, built so that the same config runs with and without GPUs.
runner_type = 'StockRunnerBuilder'
model_wrapper_cfg = dict(type='PortableDataParallel')

# The hooks of every run, in the order in which they run. hooks.py adds those of pretraining.
default_hooks = dict(
    runtime_info=dict(type='RuntimeInfoHook'),
    timer=dict(type='IterTimerHook'),
    lockstep=dict(type='LockstepHook'),
    trained_on=dict(type='TrainedOnHook'),
    logger=dict(type='LoggerHook', interval=20, ignore_last=False),
    health=dict(type='HealthHook'),
    param_scheduler=dict(type='ParamSchedulerHook'),
    checkpoint=dict(type='SafeCheckpointHook', interval=1, max_keep_ckpts=3),
)
env_cfg = dict(
    cudnn_benchmark=True,
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'),
)
log_processor = dict(type='LogProcessor', window_size=20, by_epoch=True)
visualizer = dict(type='Visualizer', vis_backends=[dict(type='LocalVisBackend')])
log_level = 'INFO'
load_from = None
resume = False
