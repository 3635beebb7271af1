# The hooks of pretraining, in the order in which they run. docs/hooks.md says what each does, and
# where those of runtime.py come in.
_base_ = ['./runtime.py']

# A saved config lists its keys alphabetically, so `motion` and `setup`, which share a priority,
# are named in that order.
default_hooks = dict(
    sampler_seed=dict(type='EpochSeedHook'),
    motion=dict(type='MotionViewHook', hold=0.5, fade=0.35),
    setup=dict(type='SetupHook'),
    clustering=dict(
        type='ClusteringHook',
        source='bank',
        stream='joint',  # what is clustered; the centres are always of the joint embedding
        level=0,  # FINCH's finest; if there are too few, the coarsest
        warmup=0.5,
        until=1.0,
    ),
)
