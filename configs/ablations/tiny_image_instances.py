# The image network trained alone, by instance discrimination.
_base_ = ['./tiny_image_nce.py']

# The video encoder gets no gradient, so it is made as cheap as it can be.
model = dict(backbone=dict(base_channels=2, conv1_kernel=(1, 1, 1), conv1_stride_t=8))
default_hooks = dict(clustering=dict(warmup=1.0))
