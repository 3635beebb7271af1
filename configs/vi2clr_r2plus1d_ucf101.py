# R(2+1)D-34 and ResNet-50 on the training videos of UCF101 split 1.
# Splits 2 and 3 test on some of these videos, so fine-tune this on split 1 only.
_base_ = ['./vi2clr_r2plus1d_k400.py']

train_dataloader = dict(
    dataset=dict(
        ann_file='data/ucf101/ucf101_train_split_1_videos.txt',
        data_prefix=dict(video='data/ucf101/videos'),
    )
)
train_cfg = dict(max_epochs=500, val_interval=25)
default_hooks = dict(checkpoint=dict(interval=10))
