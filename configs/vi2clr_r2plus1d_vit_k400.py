# R(2+1)D-34 and a ViT-S/16 as the image encoder, on Kinetics-400.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(
    image_backbone=dict(_delete_=True, type='VisionTransformer', arch='deit-small', patch_size=16)
)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=3e-4, weight_decay=0.05))
