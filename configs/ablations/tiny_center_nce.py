# CenterNCE alone, on clusters of the joint embedding.
_base_ = ['./tiny_held.py']

model = dict(
    center_loss=dict(loss_weight=1), video_loss=dict(loss_weight=0), image_loss=dict(loss_weight=0)
)
default_hooks = dict(clustering=dict(stream='joint'))
