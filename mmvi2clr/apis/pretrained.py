"""Rebuilding the network in a pretraining checkpoint, without running code from the checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.device import get_device
from mmengine.model import BaseModel, revert_sync_batchnorm
from mmengine.registry import MODELS

from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.models.hub import is_published
from mmvi2clr.models.public import Network, PublicEncoder
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Pretrained:
    """A `Vi2CLR` or a public encoder in eval mode, and its resolved config."""

    model: Network
    config: dict[str, Any]

    @property
    def clip(self) -> dict[str, Any]:
        """`clip_len`, `frame_interval` and `size`, and `image_size` and `fps` if they are set."""
        clip = self.config['train_dataloader']['dataset']['clip']
        shape = ('clip_len', 'frame_interval', 'size', 'image_size', 'fps')
        return {name: clip[name] for name in shape if clip.get(name)}


def load_pretrained(checkpoint: str | Path, config: str | Path | None = None) -> Pretrained:
    """Loads a checkpoint, or the public encoder `hf-hub:NAME`, onto the GPU if there is one.

    `config` imports your own components.
    """
    if config is not None:
        load_config(config)
    if is_published(str(checkpoint)):
        encoder = PublicEncoder(str(checkpoint))
        return Pretrained(encoder.to(get_device()), encoder.config)
    content = read_checkpoint(checkpoint)
    stored = content.get(KEY, {}).get('config', {})
    if not is_pretraining(stored):
        raise InputError(f'{checkpoint}: not a pretraining checkpoint. Give an epoch_N.pth of one.')
    return Pretrained(with_weights(stored, content, checkpoint), stored)


def with_weights(
    stored_config: dict[str, Any], content: dict[str, Any], origin: str | Path
) -> BaseModel:
    model = build_network(stored_config, origin)
    try:
        model.load_state_dict(content['state_dict'])
    except RuntimeError as error:
        mismatch = ' '.join(str(error).split())[:400]
        raise InputError(f'{origin}: its weights do not fit its config: {mismatch}') from error
    return model


def build_network(stored_config: dict[str, Any], origin: str | Path) -> BaseModel:
    """The network of a stored config, with no weights loaded, in eval mode on the device."""
    model = MODELS.build(safe_to_build(stored_config['model'], origin))
    return revert_sync_batchnorm(model).to(get_device()).eval()
