# The recipe that every size shares. docs/method.md says where it departs from the paper, and why.
_base_ = ['./runtime.py']

model = dict(
    type='Vi2CLR',
    head=dict(type='ProjectionHead'),
    center_loss=dict(type='CenterNCE', loss_weight=0.2),
    video_loss=dict(type='MILNCE', temperature=0.2, each_positive=True, loss_weight=1.0),
    image_loss=dict(type='MILNCE', temperature=0.2, each_positive=True, loss_weight=1.0),
    num_positives=1,
    num_negatives=4096,
    own_positive=True,
    cross_weight=1.0,
    video_share=0.8,
    bank=dict(type='SceneFreeBank'),
    bank_momentum=0.5,
    channels_last=True,
    data_preprocessor=dict(
        type='ClipPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        swap_prob=0.5,
    ),
)

default_hooks = dict(
    sampler_seed=dict(type='EpochSeedHook'),
    motion=dict(type='MotionViewHook', hold=0.5, fade=0.35),
    clustering=dict(
        type='ClusteringHook',
        source='bank',
        stream='joint',
        level=0,
        warmup=0.5,
        until=1.0,
        temperature=0.2,
        concentration_bound=1.5,
    ),
)

train_dataloader = dict(
    drop_last=True,
    pin_memory=True,
    persistent_workers=True,
    sampler=dict(type='SeededSampler'),
    collate_fn=dict(type='default_collate'),
    dataset=dict(type='VideoClips', ann_file=None, clip=dict(area=(0.2, 1.0))),
)
train_cfg = dict(type='EpochBasedTrainLoop')
param_scheduler = dict(type='WarmupCosineLR', warmup=0.05, convert_to_iter_based=True)
