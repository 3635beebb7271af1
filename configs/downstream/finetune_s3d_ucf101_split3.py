# Fine-tunes S3D on UCF101 split 3, on 8 GPUs.
_base_ = ['./_base_/s3d.py', './_base_/ucf101_split3.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=101, dropout_ratio=0.9))
