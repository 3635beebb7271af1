# VideoNCE alone.
_base_ = ['./tiny_held.py']

model = dict(losses=dict(center=dict(weight=0), image=dict(weight=0), cross=None))
