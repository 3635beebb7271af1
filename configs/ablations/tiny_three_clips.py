# vi2clr_tiny with three clips from each decoding, at equal steps.
_base_ = ['../vi2clr_tiny.py']

model = dict(losses=dict(video=dict(weight=0.5), sibling=dict(type='SiblingTerm', weight=0.5)))
train_dataloader = dict(batch_size=11, dataset=dict(clip=dict(num_clips=3, share_keyframe=True)))
train_cfg = dict(max_epochs=67)
