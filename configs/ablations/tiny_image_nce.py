# ImgNCE alone, on clusters of the image embedding.
_base_ = ['./tiny_held.py']

model = dict(center_loss=dict(loss_weight=0), video_loss=dict(loss_weight=0), cross_weight=0)
default_hooks = dict(clustering=dict(stream='image'))
