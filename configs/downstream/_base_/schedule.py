train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=100, val_interval=10)
param_scheduler = dict(type='WarmupCosineLR', warmup=0.05, convert_to_iter_based=True)
auto_scale_lr = dict(enable=False, base_batch_size=128)
