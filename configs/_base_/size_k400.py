# The clips and schedule for Kinetics-400 on 8 GPUs. No full run has tested them.
# Borrowed from CoCLR (Han et al. 2020): the clip shape, Adam's rate, and BatchNorm on each GPU's
# own clips. Ours: the batch of 256 and the 200 epochs, where CoCLR has 128 and 300.
_base_ = ['./size.py']

# num_workers is left out, so it follows from the cores that a rank has.
train_dataloader = dict(
    batch_size=32,  # with fewer than 16 clips on a GPU, add sync_bn = 'torch'
    dataset=dict(
        ann_file='data/kinetics400/kinetics400_train_list_videos.txt',
        data_prefix=dict(video='data/kinetics400/videos_train'),
        clip=dict(clip_len=32, frame_interval=1, size=128),
    ),
)
train_cfg = dict(max_epochs=200, val_interval=10)
optim_wrapper = dict(
    type='AmpOptimWrapper',
    dtype='bfloat16',
    loss_scale=dict(enabled=False),
    constructor='PortablePrecisionConstructor',  # fp16 on older cards, and fp32 on a CPU
    optimizer=dict(type='Adam', lr=1e-3, weight_decay=1e-5, fused=True),
    # Only weights decay: no norm, bias or other vector.
    paramwise_cfg=dict(flat_decay_mult=0),
)
auto_scale_lr = dict(enable=False, base_batch_size=256)
