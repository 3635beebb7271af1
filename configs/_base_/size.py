# What every size shares. Schedules are shares of the epochs, so they follow max_epochs.
train_dataloader = dict(
    drop_last=True,
    pin_memory=True,
    persistent_workers=None,  # becomes True if there are workers
    sampler=dict(type='SeededSampler'),
    collate_fn=dict(type='default_collate'),
    dataset=dict(type='VideoClips', ann_file=None, clip=dict(area=(0.2, 1.0), fps=25)),
)
train_cfg = dict(type='EpochBasedTrainLoop')
param_scheduler = dict(type='WarmupCosineLR', warmup=0.05, convert_to_iter_based=True)
