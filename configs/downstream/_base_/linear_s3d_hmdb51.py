_base_ = ['./s3d.py', './linear.py']

model = dict(cls_head=dict(num_classes=51, dropout_ratio=0.0))
