# A linear probe of R(2+1)D-34 on UCF101 split 3, on 8 GPUs.
_base_ = ['./_base_/r2plus1d.py', './_base_/ucf101_split3.py', './_base_/linear.py']

model = dict(cls_head=dict(num_classes=101, dropout_ratio=0.0))
