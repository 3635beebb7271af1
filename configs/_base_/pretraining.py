# What every size and every recipe shares. Schedules are shares of the epochs, so they follow
# max_epochs.
_base_ = ['./hooks.py']

model = dict(
    type='Vi2CLR',
    head=dict(type='ProjectionHead'),
    negatives=dict(type='OtherClusters', count=4096),  # drawn once for a batch
    channels_last=True,
    data_preprocessor=dict(
        type='ClipPreprocessor',
        # For RGB from 0 to 255. Published weights set image_mean and image_std.
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
    ),
)

train_dataloader = dict(
    drop_last=True,
    pin_memory=True,
    persistent_workers=True,
    sampler=dict(type='SeededSampler'),
    collate_fn=dict(type='default_collate'),
    dataset=dict(type='VideoClips', ann_file=None, clip=dict(area=(0.2, 1.0), decoder='pyav')),
)
train_cfg = dict(type='EpochBasedTrainLoop')
param_scheduler = dict(type='WarmupCosineLR', warmup=0.05, convert_to_iter_based=True)
