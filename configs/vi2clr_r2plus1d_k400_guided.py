# R(2+1)D-34 on Kinetics-400, guided by a frozen DINOv2-S, on 8 GPUs.
# It has not been tested by a full run at this size.
_base_ = ['./_base_/size_k400.py', './_base_/recipe_guided.py', './_base_/r2plus1d.py']

# Three clips from each decoding, which are each other's positives, as in tiny_guided_three_clips.
model = dict(
    backbone=_base_.pop('r2plus1d'),
    head=dict(hidden_channels=1024),
    stills=dict(size=224),
    # R(2+1)D sees colours and backgrounds, so it needs the views that Flow3D does without.
    data_preprocessor=dict(jitter_prob=0.3, grey_prob=0.0, swap_prob=0.5),
    losses=dict(video=dict(weight=0.5), sibling=dict(type='SiblingTerm', weight=0.5)),
)
# A third of the videos a batch, and of the epochs, keeps the number of steps.
train_dataloader = dict(
    batch_size=11, dataset=dict(clip=dict(num_clips=3, share_keyframe=True, area=(0.4, 1.0)))
)
train_cfg = dict(max_epochs=69, val_interval=5)
auto_scale_lr = dict(base_batch_size=88)
