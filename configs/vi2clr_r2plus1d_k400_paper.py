# R(2+1)D-34 and ResNet-50 on Kinetics-400, by the paper's Algorithm 1.
# On a small collection this learns far less than the recommended recipe: see docs/results.md.
_base_ = ['./_base_/size_k400.py', './_base_/recipe_paper.py', './_base_/r2plus1d.py']

model = dict(
    backbone=_base_.pop('r2plus1d'),
    image_backbone=dict(type='ResNet', depth=50),
    head=dict(hidden_channels=1024, out_channels=128),
)
