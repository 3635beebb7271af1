# What is None comes from the checkpoint and from the training videos. So does the backbone, to
# which options without a `type`, such as frozen_stages, are added.
_base_ = ['./runtime.py']

model = dict(
    type='Recognizer3D',
    backbone=dict(),
    cls_head=dict(
        type='PooledHead',
        in_channels=None,
        num_classes=None,
        dropout_ratio=0.5,
        average_clips='prob',
    ),
    data_preprocessor=dict(
        type='ActionDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        format_shape='NCTHW',
    ),
)
classes = None
default_hooks = dict(one_class=dict(type='OneClassHook'))
