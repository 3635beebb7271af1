_base_ = ['./recognizer.py', '../../_base_/r2plus1d.py']

model = dict(backbone=_base_.pop('r2plus1d'), cls_head=dict(type='I3DHead', in_channels=512))
