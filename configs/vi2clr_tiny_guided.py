# vi2clr_tiny, guided by a frozen DINOv2-S. For a laptop CPU: give the videos with --videos.
_base_ = ['./_base_/size_tiny.py', './_base_/recipe_guided.py']
_base_.merge(_base_.pop('recipe'))  # MMEngine refuses two bases that both set a key.

model = dict(backbone=dict(_delete_=True, type='Plain3D'))
train_cfg = dict(max_epochs=150, val_interval=25)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
default_hooks = dict(checkpoint=dict(interval=25, max_keep_ckpts=4))
