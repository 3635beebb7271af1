# Fine-tunes R(2+1)D-34 on UCF101 split 2, on 8 GPUs.
_base_ = ['./_base_/r2plus1d.py', './_base_/ucf101_split2.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=101, dropout_ratio=0.9))
