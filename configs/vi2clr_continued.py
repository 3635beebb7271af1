# Goes on from model.video_weights, guided by a frozen DINOv2-S.
# Its rates are cautious guesses. docs/results.md has the small runs.
_base_ = ['./_base_/size_open.py', './_base_/recipe_guided.py']

recognizer = None  # for weights that do not say which network they are: see vi2clr_zoo.py
model = dict(
    backbone=dict(),  # any changes to the one that is named
    video_weights=None,
    frozen_share=0.5,
    head=dict(hidden_channels=1024),
    data_preprocessor=dict(jitter_prob=0.3, grey_prob=0.0),
)
# The weights have only seen plain clips.
default_hooks = dict(motion=dict(hold=0.0, fade=0.0))
train_dataloader = dict(dataset=dict(clip=dict(area=(0.4, 1.0))))
train_cfg = dict(max_epochs=20, val_interval=5)
optim_wrapper = dict(
    constructor='LayerDecayConstructor',
    optimizer=dict(lr=1e-3),  # of the heads, which are new
    paramwise_cfg=dict(backbone_lr_mult=(0.003, 0.03)),  # at its input, and at its output
)
