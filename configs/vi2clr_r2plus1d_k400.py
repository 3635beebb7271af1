# R(2+1)D-34 and ResNet-50 on Kinetics-400, on 8 GPUs.
# The recipe was chosen on a small collection, and has not been tested by a full run at this size.
_base_ = ['./_base_/size_k400.py', './_base_/recipe_scratch.py', './_base_/r2plus1d.py']

model = dict(
    backbone=_base_.pop('r2plus1d'),
    image_backbone=dict(type='ResNet', depth=50),
    head=dict(hidden_channels=1024, out_channels=128),
)
