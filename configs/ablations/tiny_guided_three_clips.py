# Three clips from each decoding, as in the guided K400 config, at equal steps.
_base_ = ['../vi2clr_tiny_guided.py']

model = dict(losses=dict(video=dict(weight=0.5), sibling=dict(type='SiblingTerm', weight=0.5)))
train_dataloader = dict(
    batch_size=11,
    dataset=dict(clip=dict(num_clips=3, share_keyframe=True), cache_gb=0),
)
train_cfg = dict(max_epochs=14)
