# Fine-tunes any pretrained video encoder on your own classes: give --videos and load_from.
_base_ = ['./_base_/recognizer.py', './_base_/videos.py', './_base_/schedule.py']

# From a pretraining run, the frozen image encoder stays beside the video encoder, and the head
# starts as the probe of `mmvi2clr fit`. There is then less to learn, so the rate is multiplied by
# lr_mult. An export or hf-hub:NAME starts from its own probe in the same way. None fine-tunes the
# video encoder alone, under a random head.
two_streams = dict(lr_mult=0.05)
# with_frames stores thumbnails, by which `test` knows re-encoded training videos.
default_hooks = dict(probe_start=dict(type='ProbeStartHook'), trained_on=dict(with_frames=True))

train_cfg = dict(max_epochs=30, val_interval=10)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=5e-4, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=16)
