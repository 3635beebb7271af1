# Three clips from each decoding, as in the guided K400 config, at equal steps.
_base_ = ['../vi2clr_tiny_guided.py']

model = dict(
    loss_terms=[
        dict(type='DistillTerm'),
        dict(type='MILTerm', stream='video', weight=0.5),
        dict(type='SiblingTerm', stream='video', weight=0.5),
        dict(type='MateTerm', stream='video_unit', weight=2.0),
    ]
)
train_dataloader = dict(
    batch_size=11,
    dataset=dict(clip=dict(num_clips=3, decoder='pyav', share_keyframe=True), cache_gb=0),
)
train_cfg = dict(max_epochs=50)
