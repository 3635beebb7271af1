# Fine-tunes S3D on Kinetics-400, on 8 GPUs.
_base_ = ['./_base_/s3d.py', './_base_/k400.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=400))
train_cfg = dict(max_epochs=50)
