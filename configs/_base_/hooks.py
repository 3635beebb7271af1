# The hooks of pretraining.
_base_ = ['./runtime.py']

default_hooks = dict(
    sampler_seed=dict(type='EpochSeedHook'),
    motion=dict(type='MotionViewHook', hold=0.5, fade=0.35),
    clustering=dict(
        type='ClusteringHook',
        source='bank',
        stream='joint',  # what is clustered; the centres are always of the joint embedding
        level=0,  # FINCH's finest; if there are too few, the coarsest
        warmup=0.5,
        until=1.0,
        temperature=0.2,  # the mean of phi
        concentration_bound=1.5,  # the factor within which phi stays, or None
    ),
)
