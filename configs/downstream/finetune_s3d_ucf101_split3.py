# Fine-tunes S3D on UCF101 split 3, on 8 GPUs.
_base_ = ['./_base_/finetune_s3d_ucf101.py', './_base_/ucf101_split3.py']
