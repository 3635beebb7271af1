# vi2clr_tiny, guided by a frozen DINOv2-S. For a laptop CPU: give the videos with --videos.
_base_ = ['./vi2clr_tiny.py']

model = dict(
    backbone=dict(_delete_=True, type='Plain3D'),
    image_backbone=dict(_delete_=True, type='HubEncoder'),
    image_weights='hf-hub:facebook/dinov2-small',
    freeze_image_backbone=True,
    stills=dict(count=3, size=168),
    head=dict(out_channels=128),
    video_share=0.4,
    loss_terms=[
        dict(type='DistillTerm'),
        dict(type='MILTerm', stream='video'),
        dict(type='MateTerm', stream='video_unit', weight=2.0),
    ],
    center_loss=dict(_delete_=True),
    video_loss=dict(_delete_=True),
    image_loss=dict(_delete_=True),
    num_positives=0,
    bank=dict(type='Bank'),
    data_preprocessor=dict(jitter_prob=0.3, grey_prob=0.0),
)
default_hooks = dict(clustering=dict(level=1), checkpoint=dict(interval=25, max_keep_ckpts=4))
train_dataloader = dict(dataset=dict(clip=dict(area=(0.5, 1.0))))
train_cfg = dict(max_epochs=150, val_interval=25)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
