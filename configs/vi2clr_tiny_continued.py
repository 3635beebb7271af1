# vi2clr_continued for a laptop CPU: an ImageNet ResNet-18 goes on as TSM.
_base_ = ['./vi2clr_continued.py']

recognizer = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'
model = dict(
    backbone=dict(depth=18, num_segments=4),
    video_weights='hf-hub:timm/resnet18.a1_in1k',
    head=dict(hidden_channels=128),
)
train_dataloader = dict(
    num_workers=0,
    dataset=dict(
        ann_file=None,
        data_prefix=None,
        cache_gb=4,
        clip=dict(clip_len=4, frame_interval=8, size=64),
    ),
)
train_cfg = dict(max_epochs=8, val_interval=4)
optim_wrapper = dict(paramwise_cfg=dict(backbone_lr_mult=(0.1, 1.0)))
auto_scale_lr = dict(base_batch_size=16)
