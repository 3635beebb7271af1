# CenterNCE alone, on clusters of the joint embedding.
_base_ = ['./tiny_held.py']

model = dict(
    losses=dict(center=dict(weight=1), video=dict(weight=0), image=dict(weight=0), cross=None)
)
default_hooks = dict(clustering=dict(stream='joint'))
