# VideoNCE alone.
_base_ = ['./tiny_held.py']

model = dict(center_loss=dict(loss_weight=0), image_loss=dict(loss_weight=0))
