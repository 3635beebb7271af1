"""Loading a network for use, without running code from its file."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.encoder_spec import SCOPES, EncoderSpec
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.models.pooling import DEFAULT_POOLING, Views
from mmvi2clr.models.single_encoder import SingleEncoder
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.vi2clr import Vi2CLR
from mmvi2clr.models.weights import read_weights, tensors_of, without_other_necks
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.compat import require_opencv
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import require_usable_gpu

Network = Vi2CLR | SingleEncoder


@dataclass(frozen=True)
class Pretrained:
    """A loaded network. It says which views it needs of a video, and turns them into features.

    Args:
        model: A `Vi2CLR`, or the one encoder of a published model or an export, in eval mode.
        specs: The `EncoderSpec` of each encoder that it has, under 'video' and 'image'.
        config: The config that pretrained it. A single encoder has None.
        trained_on: The videos and sources that its file says it was trained on, as plain data.
        fps: The rate at which to sample, for views that would count a file's own frames.
    """

    model: Network
    specs: dict[str, EncoderSpec]
    config: dict[str, Any] | None = None
    trained_on: dict[str, Any] = field(default_factory=dict)
    fps: float | None = None

    @property
    def widths(self) -> dict[str, int]:
        """The length of the 'video', 'image' and 'joint' features."""
        return self.model.widths

    @property
    def clip(self) -> dict[str, Any]:
        """The video encoder's `clip_len`, `frame_interval` and `size`, or else the stills' size."""
        return (self.specs.get('video') or self.specs['image']).clip

    @property
    def video_share(self) -> float | None:
        """The video encoder's weight in the joint features, or None if a head has learnt them."""
        if isinstance(self.model, SingleEncoder):
            return 1.0 if 'video' in self.specs else 0.0
        return self.model.fusion.video_share

    def views(self, num_clips: int = 4) -> dict[str, ClipSpec]:
        """What to decode of each video, by name: 'clips', and whatever `still_views` gives."""
        views = self.still_views()
        if video := self.specs.get('video'):
            clips = ClipSpec(**video.clip, decoder=video.decoder, num_clips=num_clips)
            views['clips'] = clips.at_rate(self.fps)
        return views

    def still_views(self) -> dict[str, ClipSpec]:
        """The views that a frozen image encoder's pooling asks for. Other networks have none."""
        if not self.model.stills:
            return {}
        views = self.model.pooling.views(self.model.stills, self.specs['image'].decoder)
        return {
            name: spec.at_rate(self.fps) if spec.clip_len > 1 else spec
            for name, spec in views.items()
        }

    def with_one_still(self) -> 'Pretrained':
        """The same weights, with a frozen image encoder seeing only each video's middle."""
        model = copy.copy(self.model)
        if model.stills:
            model.stills = replace(model.stills, count=1)
        return replace(self, model=model)

    def features(self, views: Views, image_features: Tensor | None = None) -> dict[str, Tensor]:
        """The 'video', 'image' and 'joint' features of B videos, each as B × D.

        Args:
            views: For each name in `views()`, uint8 RGB of B × clips × frames × side × side × 3,
                on the network's device.
            image_features: A frozen image encoder's B × D, if they are known already. They take
                the place of its views.
        """
        model = self.model
        if model.stills and image_features is None:
            image_features = model.encode_stills(views)
        if isinstance(model, SingleEncoder):
            return model(views.get('clips'), image_features)
        index = torch.arange(views['clips'].shape[0])
        batch = {'inputs': views['clips'], 'index': index, 'readable': index >= 0, 'error': []}
        if image_features is not None:
            batch['image_features'] = image_features
        outputs = model(**model.data_preprocessor(batch))
        return {stream: outputs[f'{stream}_features'] for stream in STREAMS}

    def as_checkpoint(self) -> dict[str, Any]:
        """The least that `from_checkpoint` needs: no bank, clusters or optimiser."""
        if self.config is None:
            (spec,) = self.specs.values()
            ours = {'encoder': asdict(spec)}
        else:
            ours = {'config': self.config}
        state = {name: tensor.cpu() for name, tensor in self.model.state_dict().items()}
        return {'state_dict': state, KEY: ours}

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any], origin: str | Path) -> 'Pretrained':
        """The network in what `read_weights` gave. `origin` names the file in messages."""
        ours = checkpoint.get(KEY, {})
        if 'encoder' in ours:
            spec = EncoderSpec(**safe_to_build(ours['encoder'], origin))
            if spec.stream == 'image':
                spec = replace(spec, pooling=spec.pooling or DEFAULT_POOLING)
            encoder = _ready(SingleEncoder(spec))
            tensors = without_other_necks(tensors_of(checkpoint, spec.stream), encoder.backbone)
            load_state(encoder.backbone, tensors, origin)
            return cls(encoder, {spec.stream: spec}, None, ours.get('trained_on', {}))
        config = ours.get('config', {})
        if not is_pretraining(config):
            raise InputError(
                f'{origin}: not a pretraining checkpoint. Give an epoch_N.pth of one or, for a '
                'checkpoint of MMAction2, give its config as --config.'
            )
        model = build_network(config, origin)
        load_state(model, checkpoint['state_dict'], origin)
        specs = {stream: EncoderSpec.from_config(config, stream) for stream in SCOPES}
        return cls(model, specs, config, ours.get('trained_on', {}))


Model = str | Path | Pretrained
"""A work directory, a checkpoint, an export, a model's folder, `hf-hub:NAME`, or one loaded."""


def load_pretrained(model: Model, config: str | Path | None = None) -> Pretrained:
    """Loads a network onto the GPU, if there is one.

    Args:
        model: A work directory, a checkpoint, an export, a published model's folder or
            `hf-hub:NAME`. One that is loaded already is returned as it is.
        config: A config that imports your own components, if the network has any. For a
            checkpoint of MMAction2, its own config, as a file or by its name in MMAction2's zoo.
    """
    if isinstance(model, Pretrained):
        return model
    require_opencv()
    return Pretrained.from_checkpoint(read_weights(model, config), model)


def build_network(config: Mapping[str, Any], origin: str | Path) -> Any:
    """The network of a stored config, with no weights loaded, in eval mode on the device."""
    return _ready(MODELS.build(safe_to_build(config['model'], origin)))


def load_state(model: nn.Module, state: Mapping[str, Tensor], origin: str | Path) -> None:
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        mismatch = ' '.join(str(error).split())[:400]
        raise InputError(f'{origin}: its weights do not fit its config: {mismatch}') from error


def _ready(model: nn.Module) -> Any:
    require_usable_gpu()
    return revert_sync_batchnorm(model).to(get_device()).eval()
