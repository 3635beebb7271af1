# The published data sets are read at the clip shape of R(2+1)D's and S3D's pretraining.
_base_ = ['./videos.py']

_base_.train_dataloader.dataset.pipeline[0].update(clip_len=32, frame_interval=1, size=128)
_base_.train_dataloader.dataset.pipeline[1].update(flip_ratio=0.5)
_base_.val_dataloader.dataset.pipeline[0].update(clip_len=32, frame_interval=1, size=128)
_base_.test_dataloader.dataset.pipeline[0].update(clip_len=32, frame_interval=1, size=128)
_base_.test_pipeline[0].update(clip_len=32, frame_interval=1, size=128)
