# Any recogniser of MMAction2, here TSM, and ResNet-50, from scratch.
_base_ = ['./_base_/size_open.py', './_base_/recipe_scratch.py']

# A config of MMAction2's zoo, or the path of your own. It gives backbone, clips and normalisation.
recognizer = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'
model = dict(
    backbone=dict(),  # any changes to the one that is named
    image_backbone=dict(type='ResNet', depth=50),
    head=dict(hidden_channels=1024, out_channels=128),
)
