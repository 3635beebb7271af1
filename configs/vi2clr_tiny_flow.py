# For a laptop CPU, with no outside weights: the video encoder learns from optical flow.
_base_ = ['./vi2clr_tiny.py']

model = dict(
    backbone=dict(_delete_=True, type='Flow3D'),
    # The finest clusters are mostly one recording, so mates also come from the next level.
    losses=dict(mate=dict(type='MateTerm', stream='video_unit', level=1, weight=2.0)),
    # Flow3D sees only what moves. It needs no other backgrounds, and no motion view.
    data_preprocessor=dict(swap_prob=0.0),
)
train_dataloader = dict(dataset=dict(clip=dict(clip_len=16, frame_interval=2, area=(0.4, 1.0))))
train_cfg = dict(max_epochs=60, val_interval=10)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
default_hooks = dict(
    motion=dict(hold=0.0, fade=0.0),
    clustering=dict(warmup=0.3),
    checkpoint=dict(interval=10),
)
