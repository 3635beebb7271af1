# ImgNCE alone, on clusters of the image embedding.
_base_ = ['./tiny_held.py']

model = dict(losses=dict(center=dict(weight=0), video=dict(weight=0), cross=None))
default_hooks = dict(clustering=dict(stream='image'))
