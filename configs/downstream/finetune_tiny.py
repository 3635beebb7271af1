# Fine-tunes the tiny encoder on a laptop CPU, with the videos held in memory.
_base_ = ['./finetune_videos.py']

_base_.train_dataloader.dataset.pipeline[0].update(cache_gb=4)
_base_.val_dataloader.dataset.pipeline[0].update(num_clips=4)
_base_.test_dataloader.dataset.pipeline[0].update(num_clips=4)
_base_.test_pipeline[0].update(num_clips=4)
train_dataloader = dict(num_workers=0, persistent_workers=False, pin_memory=False)
val_dataloader = dict(num_workers=0)
test_dataloader = dict(num_workers=0)

train_cfg = dict(max_epochs=12, val_interval=12)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
default_hooks = dict(checkpoint=dict(interval=4))
