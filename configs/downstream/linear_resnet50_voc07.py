# A linear probe of the ResNet-50 image encoder on VOC07, in MMPreTrain, scored by mAP.
_base_ = ['./_base_/resnet50_probe.py']

model = dict(
    head=dict(
        type='MultiLabelLinearClsHead',
        num_classes=20,
        loss=dict(type='CrossEntropyLoss', use_sigmoid=True),
    )
)
data_preprocessor = dict(num_classes=20, to_onehot=True)

# The metric leaves out the objects that VOC marks as difficult.
_base_.val_dataloader.dataset.pipeline[-1].update(algorithm_keys=['gt_label_difficult'])
_base_.test_dataloader.dataset.pipeline[-1].update(algorithm_keys=['gt_label_difficult'])
train_dataloader = dict(dataset=dict(type='VOC', data_root='data/VOC2007', split='trainval'))
val_dataloader = dict(dataset=dict(type='VOC', data_root='data/VOC2007', split='test'))
test_dataloader = val_dataloader
val_evaluator = dict(type='VOCAveragePrecision')
test_evaluator = val_evaluator
