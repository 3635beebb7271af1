# The paper's Algorithm 1: a fresh pass for each epoch, a joint head, no warm-up and plain clips.
# The paper leaves the level and phi open: the finest level is used, and phi stays bounded.
_base_ = ['./pretraining.py']

model = dict(
    fusion=dict(type='JointHead'),
    pooling=dict(type='MeanPooling'),
    losses=dict(
        center=dict(type='CenterNCE', weight=1.0),
        video=dict(type='MILNCE', stream='video', each_positive=False, weight=1.0),
        image=dict(type='MILNCE', stream='image', each_positive=False, weight=1.0),
    ),
    positives=dict(type='ClusterMates', count=4, own=False),
    bank=dict(type='Bank', momentum=0.5),
)
default_hooks = dict(
    motion=dict(hold=0.0, fade=0.0),
    clustering=dict(source='pass', warmup=0.0, temperature=0.2, concentration_bound=1.5),
)
