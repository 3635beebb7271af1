# Video Swin-T and ResNet-50 on Kinetics-400.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(
    backbone=dict(_delete_=True, type='SwinTransformer3D', arch='tiny', pretrained2d=False)
)
train_dataloader = dict(
    batch_size=16, dataset=dict(clip=dict(clip_len=16, frame_interval=4, size=224))
)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=3e-4, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=128)
