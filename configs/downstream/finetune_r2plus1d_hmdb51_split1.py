# Fine-tunes R(2+1)D-34 on HMDB51 split 1, on 8 GPUs.
_base_ = ['./_base_/r2plus1d.py', './_base_/hmdb51_split1.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=51, dropout_ratio=0.9))
