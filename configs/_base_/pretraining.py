# What every recipe shares. A recipe sets `model` and the hooks, and a size sets the loader and the
# schedule. MMEngine refuses two bases that set one key, so a config adds its networks itself.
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
