_base_ = ['../../_base_/runtime.py']

runner_type = 'DownstreamRunner'
default_hooks = dict(
    _delete_=True,
    sampler_seed=dict(type='EpochSeedHook'),
    logger=dict(type='LoggerHook', interval=20, ignore_last=False),
    checkpoint=dict(type='SafeCheckpointHook', interval=1, max_keep_ckpts=2),
    hand_over=dict(type='HandOverHook', stream='video'),
    buffers=dict(type='SharedBuffersHook'),
    lockstep=dict(type='LockstepHook'),
)
