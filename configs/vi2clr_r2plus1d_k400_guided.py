# R(2+1)D-34 on Kinetics-400, guided by a frozen DINOv2-S, on 8 GPUs.
# The recipe is that of tiny_guided_three_clips. It has not been tested by a full run at this size.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(
    image_backbone=dict(_delete_=True, type='HubEncoder'),
    image_weights='hf-hub:facebook/dinov2-small',
    freeze_image_backbone=True,
    stills=dict(count=3, size=224),
    video_share=0.4,
    loss_terms=[
        dict(type='DistillTerm'),
        dict(type='MILTerm', stream='video', weight=0.5),
        dict(type='SiblingTerm', stream='video', weight=0.5),
        dict(type='MateTerm', stream='video_unit', weight=2.0),
    ],
    center_loss=dict(_delete_=True),
    video_loss=dict(_delete_=True),
    image_loss=dict(_delete_=True),
    num_positives=0,
    bank=dict(type='Bank'),
    data_preprocessor=dict(jitter_prob=0.3, grey_prob=0.0),
)
default_hooks = dict(clustering=dict(level=1))
# Three clips from each decoding. A third of the videos a batch, and of the epochs, keeps the steps.
train_dataloader = dict(
    batch_size=11, dataset=dict(clip=dict(area=(0.5, 1.0), num_clips=3, share_keyframe=True))
)
train_cfg = dict(max_epochs=69, val_interval=5)
auto_scale_lr = dict(base_batch_size=88)
