# Encoders for a laptop CPU. A config takes them with `pop`, which leaves no unused copy behind.

# At this size, plain 3D convolutions learn much faster than (2+1)D ones.
tiny_resnet3d = dict(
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
)
tiny_resnet = dict(
    type='ResNet',
    depth=18,
    stem_channels=16,
    base_channels=16,
    num_stages=3,
    strides=(1, 2, 2),
    dilations=(1, 1, 1),
    out_indices=(2,),
    zero_init_residual=False,
)
