# The paper's encoders, S3D and ResNet-50, on the training videos of UCF101 split 1.
_base_ = ['./vi2clr_r2plus1d_ucf101.py']

model = dict(backbone=dict(_delete_=True, type='S3D'))
