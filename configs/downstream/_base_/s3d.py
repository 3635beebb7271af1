_base_ = ['./recognizer.py']

model = dict(
    backbone=dict(_delete_=True, type='S3D'), cls_head=dict(type='I3DHead', in_channels=1024)
)
