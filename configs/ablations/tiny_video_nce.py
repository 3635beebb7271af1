# VideoNCE alone, on clusters of the video embedding.
_base_ = ['../vi2clr_tiny.py']

model = dict(center_loss=dict(loss_weight=0), image_loss=dict(loss_weight=0))
default_hooks = dict(clustering=dict(stream='video'))
