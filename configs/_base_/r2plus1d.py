# MMAction2's R(2+1)D-34. A config takes it with `pop`, which leaves no unused copy behind.
r2plus1d = dict(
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
)
