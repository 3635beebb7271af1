# The clips and schedule for a laptop CPU and a few hundred videos.
_base_ = ['./size.py']

train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    dataset=dict(clip=dict(clip_len=8, frame_interval=4, size=48), cache_gb=4),
)
train_cfg = dict(max_epochs=200, val_interval=20)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=2e-3, weight_decay=0.05, fused=True))
auto_scale_lr = dict(enable=False, base_batch_size=32)
