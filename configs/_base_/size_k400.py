# The networks, clips and schedule for Kinetics-400 on 8 GPUs. No full run has tested them.
# Borrowed from CoCLR (Han et al. 2020): the clip shape, Adam's rate, and BatchNorm on each GPU's
# own clips. Ours: the batch of 256 and the 200 epochs, where CoCLR has 128 and 300.
_base_ = ['./pretraining.py']

model = dict(
    backbone=dict(
        type='ResNet2Plus1d',
        depth=34,
        pretrained2d=False,
        conv_cfg=dict(type='Conv2plus1d'),
        norm_cfg=dict(type='BN3d', requires_grad=True, eps=1e-3),
        conv1_kernel=(3, 7, 7),
        conv1_stride_t=1,
        pool1_stride_t=1,
        spatial_strides=(1, 2, 2, 2),
        temporal_strides=(1, 2, 2, 2),
        zero_init_residual=False,
    ),
    image_backbone=dict(type='ResNet', depth=50),
    head=dict(hidden_channels=1024, out_channels=128),
)
# With fewer than 16 clips on a GPU, add sync_bn = 'torch'.

train_dataloader = dict(
    batch_size=32,
    num_workers=8,
    dataset=dict(
        ann_file='data/kinetics400/kinetics400_train_list_videos.txt',
        data_prefix=dict(video='data/kinetics400/videos_train'),
        # On Kinetics' files PyAV is cheaper than decord, the default: see docs/loading.md.
        clip=dict(clip_len=32, frame_interval=1, size=128),
    ),
)
train_cfg = dict(max_epochs=200, val_interval=10)
optim_wrapper = dict(
    type='AmpOptimWrapper',
    dtype='bfloat16',
    loss_scale=dict(enabled=False),
    constructor='PortablePrecisionConstructor',  # fp16 on older cards, and fp32 on a CPU
    optimizer=dict(type='Adam', lr=1e-3, weight_decay=1e-5, fused=True),
    # Only weights decay: no norm, bias or other vector.
    paramwise_cfg=dict(flat_decay_mult=0),
)
auto_scale_lr = dict(enable=False, base_batch_size=256)
