# vi2clr_tiny, guided by a frozen DINOv2-S. For a laptop CPU: give the videos with --videos.
_base_ = ['./_base_/size_tiny.py', './_base_/recipe_guided.py']

model = dict(
    backbone=dict(type='Flow3D'),
    head=dict(hidden_channels=128),
    # Flow3D sees only what moves. It needs no changed colours, and no motion view.
    data_preprocessor=dict(jitter_prob=0.0, grey_prob=0.0),
)
train_dataloader = dict(dataset=dict(clip=dict(clip_len=16, frame_interval=2, area=(0.4, 1.0))))
train_cfg = dict(max_epochs=40, val_interval=10)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
default_hooks = dict(motion=dict(hold=0.0, fade=0.0), checkpoint=dict(interval=10))
