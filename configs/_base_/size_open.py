# size_k400.py for any video encoder. What is None here comes from `recognizer`, or else from
# model.video_weights. A value that a child config or --cfg-options gives holds.
_base_ = ['./size_k400.py']

train_dataloader = dict(
    batch_size=16,
    dataset=dict(clip=dict(clip_len=None, frame_interval=None, size=None, fps=None)),
)
# Transformers need a lower rate than ResNets do, and ResNets also learn at theirs.
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=3e-4, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=128)
