_base_ = ['../../_base_/runtime.py']

runner_type = 'DownstreamRunner'
default_hooks = dict(
    sampler_seed=dict(type='EpochSeedHook'),
    hand_over=dict(type='HandOverHook', stream='video'),
    checkpoint=dict(max_keep_ckpts=2),
)
