# X3D-S and ResNet-50 on Kinetics-400.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(backbone=dict(_delete_=True, type='X3D', gamma_w=1, gamma_b=2.25, gamma_d=2.2))
train_dataloader = dict(dataset=dict(clip=dict(clip_len=13, frame_interval=6, size=160)))
