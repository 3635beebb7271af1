"""Old names, until their users have moved."""

# ruff: noqa: F401
from mmvi2clr.config.dataset_configs import clip_readers, video_datasets
from mmvi2clr.config.encoder_spec import CLIP_KEYS, CLIP_SHAPE, SCOPES
from mmvi2clr.config.encoder_spec import EncoderSpec as Encoder

configured_encoder = Encoder.from_config
stored_encoder = Encoder.from_checkpoint
