# Fine-tunes R(2+1)D-34 on Kinetics-400, on 8 GPUs.
_base_ = ['./_base_/r2plus1d.py', './_base_/k400.py', './_base_/finetune.py']

model = dict(cls_head=dict(num_classes=400))
train_cfg = dict(max_epochs=50)
