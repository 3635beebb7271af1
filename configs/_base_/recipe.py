# The recipe that every size shares. docs/method.md says where it departs from the paper, and why.
# Schedules are shares of the epochs, so they follow max_epochs.
_base_ = ['./hooks.py']

model = dict(
    type='Vi2CLR',
    head=dict(type='ProjectionHead'),
    # A weight may be 0.
    center_loss=dict(type='CenterNCE', loss_weight=0.2),
    video_loss=dict(type='MILNCE', temperature=0.2, each_positive=True, loss_weight=1.0),
    image_loss=dict(type='MILNCE', temperature=0.2, each_positive=True, loss_weight=1.0),
    num_positives=1,  # from the video's cluster, with replacement; alone, it gets its own row
    num_negatives=4096,  # drawn once for a batch; a video's cluster does not count for it
    own_positive=True,  # adds the video's own row to the positives
    cross_weight=1.0,  # of the image loss against the bank's video rows
    video_share=0.8,  # of the joint embedding; None gives the paper's joint head
    bank=dict(type='SceneFreeBank'),
    bank_momentum=0.5,  # the share of a row that an update keeps
    channels_last=True,
    data_preprocessor=dict(
        type='ClipPreprocessor',
        # For RGB from 0 to 255. Published weights set image_mean and image_std.
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        swap_prob=0.5,  # shows a clip's motion over another video's background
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
