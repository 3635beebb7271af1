# A linear probe of the ResNet-50 image encoder on ImageNet, in MMPreTrain, on 8 GPUs.
_base_ = ['./_base_/resnet50_probe.py']

model = dict(
    head=dict(
        type='LinearClsHead',
        num_classes=1000,
        loss=dict(type='CrossEntropyLoss'),
    )
)
train_dataloader = dict(dataset=dict(type='ImageNet', data_root='data/imagenet', split='train'))
val_dataloader = dict(dataset=dict(type='ImageNet', data_root='data/imagenet', split='val'))
test_dataloader = val_dataloader
val_evaluator = dict(type='Accuracy', topk=(1, 5))
test_evaluator = val_evaluator
