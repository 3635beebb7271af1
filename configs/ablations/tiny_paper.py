# The paper's Algorithm 1, with the tiny networks.
_base_ = ['../_base_/size_tiny.py', '../_base_/recipe_paper.py', '../_base_/tiny_resnets.py']

model = dict(
    backbone=_base_.pop('tiny_resnet3d'),
    image_backbone=_base_.pop('tiny_resnet'),
    head=dict(hidden_channels=128, out_channels=64),
)
default_hooks = dict(checkpoint=dict(interval=20))
