# Fine-tunes a public encoder on a few labels: give --videos and load_from=hf-hub:NAME.
# Its backbone has far more to lose than to learn, so it gets a hundredth of the rate. Not tuned.
_base_ = ['./finetune_tiny.py']

_base_.train_dataloader.dataset.pipeline[0].update(area=(0.5, 1.0))
_base_.val_dataloader.dataset.pipeline[0].update(num_clips=1)
_base_.test_dataloader.dataset.pipeline[0].update(num_clips=1)
_base_.test_pipeline[0].update(num_clips=1)
train_dataloader = dict(batch_size=8)
train_cfg = dict(max_epochs=8, val_interval=8)
optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.01)))
)
