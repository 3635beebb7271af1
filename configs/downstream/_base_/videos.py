# Labelled videos. The clip shape is left out, so it comes from the checkpoint.
train_pipeline = [
    dict(type='ReadClips', random=True, area=(0.2, 1.0)),
    dict(type='Flip', flip_ratio=0.0),  # a class may depend on left and right
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='ReadClips', num_clips=10),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]

# num_workers is left out, so it follows from the cores that a rank has.
train_dataloader = dict(
    batch_size=16,
    # Workers that start anew would draw the same clips and crops in every epoch.
    persistent_workers=None,  # becomes True if there are workers
    pin_memory=True,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(type='LabelledVideos', ann_file=None, pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(type='LabelledVideos', ann_file=None, pipeline=test_pipeline, test_mode=True),
)
test_dataloader = val_dataloader

val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
val_evaluator = dict(type='AccMetric', metric_list=('top_k_accuracy',))
test_evaluator = val_evaluator
