# Any recogniser of MMAction2, here TSM, guided by a frozen DINOv2-S.
_base_ = ['./_base_/size_open.py', './_base_/recipe_guided.py']

# A config of MMAction2's zoo, or the path of your own. It gives backbone, clips and normalisation.
recognizer = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400-rgb'
model = dict(
    backbone=dict(),  # any changes to the one that is named
    head=dict(hidden_channels=1024),
    data_preprocessor=dict(jitter_prob=0.3, grey_prob=0.0, swap_prob=0.5),
)
train_dataloader = dict(dataset=dict(clip=dict(area=(0.4, 1.0))))
