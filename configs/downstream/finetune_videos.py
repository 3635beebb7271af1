# Fine-tunes any pretrained video encoder on your own classes: give --videos and load_from.
_base_ = ['./_base_/recognizer.py', './_base_/videos.py', './_base_/schedule.py']

train_cfg = dict(max_epochs=30, val_interval=10)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=5e-4, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=16)
