# SlowOnly-R50 and ResNet-50 on Kinetics-400.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(backbone=dict(_delete_=True, type='ResNet3dSlowOnly', depth=50, pretrained2d=False))
train_dataloader = dict(dataset=dict(clip=dict(clip_len=8, frame_interval=8, size=224)))
