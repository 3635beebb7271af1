_base_ = ['./r2plus1d.py', './finetune.py']

model = dict(cls_head=dict(num_classes=101, dropout_ratio=0.9))
