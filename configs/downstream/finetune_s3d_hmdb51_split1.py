# Fine-tunes S3D on HMDB51 split 1, on 8 GPUs.
_base_ = ['./_base_/s3d.py', './_base_/hmdb51_split1.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=51, dropout_ratio=0.9))
