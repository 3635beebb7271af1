# A frozen DINOv2-S is the image encoder, and teaches the video encoder. See docs/method.md.
_base_ = ['./pretraining.py']

model = dict(
    image_backbone=dict(type='HubEncoder'),
    image_weights='hf-hub:facebook/dinov2-small',
    freeze_image_backbone=True,
    stills=dict(count=3, size=168),
    head=dict(out_channels=128),
    fusion=dict(type='ConcatFusion', video_share=0.3),
    pooling=dict(type='MotionPooling', fps=25),
    losses=dict(
        distill=dict(type='DistillTerm', weight=1.0),
        video=dict(type='MILNCE', stream='video', weight=1.0),
        mate=dict(type='MateTerm', stream='video_unit', level=2, agreed=True, weight=2.0),
    ),
    positives=dict(type='ClusterMates', count=0, own=True),
    bank=dict(type='Bank', momentum=0.5),
)
default_hooks = dict(clustering=dict(level=1, warmup=0.3))
