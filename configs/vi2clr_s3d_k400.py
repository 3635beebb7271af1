# The paper's encoders, S3D and ResNet-50, on Kinetics-400.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(backbone=dict(_delete_=True, type='S3D'))
