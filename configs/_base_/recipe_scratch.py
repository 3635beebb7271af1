# Both encoders from random weights. docs/method.md says where this departs from the paper, and why.
_base_ = ['./pretraining.py']

model = dict(
    fusion=dict(type='ConcatFusion', video_share=0.8),
    pooling=dict(type='MeanPooling'),
    losses=dict(
        center=dict(type='CenterNCE', weight=0.2),
        video=dict(type='MILNCE', stream='video', temperature=0.2, weight=1.0),
        image=dict(type='MILNCE', stream='image', temperature=0.2, weight=1.0),
        # Draws the image embedding to the bank's video rows, so the video encoder teaches it.
        cross=dict(type='MILNCE', stream='image', target='video', temperature=0.2, weight=1.0),
    ),
    positives=dict(type='ClusterMates', count=1, own=True),
    bank=dict(type='SceneFreeBank', momentum=0.5),
    data_preprocessor=dict(swap_prob=0.5),
)
# CenterNCE's phi: its mean, and the factor within which it stays.
default_hooks = dict(clustering=dict(temperature=0.2, concentration_bound=1.5))
