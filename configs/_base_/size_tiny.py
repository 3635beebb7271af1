# The networks, clips and schedule for a laptop CPU and a few hundred videos.
_base_ = ['./pretraining.py']

model = dict(
    backbone=dict(
        # At this size, plain 3D convolutions learn much faster than (2+1)D ones.
        type='ResNet3d',
        depth=18,
        base_channels=16,
        stage_blocks=(1, 1, 1, 1),
        pretrained2d=False,
        conv1_kernel=(3, 5, 5),
        conv1_stride_t=2,
        pool1_stride_t=1,
        with_pool2=False,
        spatial_strides=(1, 2, 2, 2),
        temporal_strides=(1, 2, 2, 1),
        zero_init_residual=False,
    ),
    image_backbone=dict(
        type='ResNet',
        depth=18,
        stem_channels=16,
        base_channels=16,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(2,),
        zero_init_residual=False,
    ),
    head=dict(hidden_channels=128, out_channels=64),
)

train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    persistent_workers=None,  # `mmvi2clr train` makes it True if there are workers
    dataset=dict(clip=dict(clip_len=8, frame_interval=4, size=48), cache_gb=4),
)
train_cfg = dict(max_epochs=200, val_interval=20)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=2e-3, weight_decay=0.05, fused=True))
auto_scale_lr = dict(enable=False, base_batch_size=32)
default_hooks = dict(checkpoint=dict(interval=20))
