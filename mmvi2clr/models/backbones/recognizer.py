"""Running a backbone of MMAction2's zoo as its own recogniser does."""

from typing import Any, Literal

from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.arguments import checked
from mmvi2clr.models.backbones.outputs import pool
from mmvi2clr.utils.compat import (
    allow_random_start,
    expect_timm_layout,
    run_tin_without_compiled_ops,
)
from mmvi2clr.utils.errors import InputError


@MODELS.register_module()
class RecognizerBackbone(nn.Module):
    """An MMAction2 recogniser less its head, from clips of B × 3 × T × H × W to features.

    Its tensors have the names that the backbone itself gives them, so MMAction2 loads them. Those
    of the neck begin with `neck.`.

    Args:
        backbone: As in the recogniser's config.
        neck: The same.
        recognizer: 'Recognizer2D' shows the backbone frames, and 'Recognizer3D' shows it clips.
    """

    @checked
    def __init__(
        self,
        backbone: dict,
        neck: dict | None = None,
        recognizer: Literal['Recognizer2D', 'Recognizer3D'] = 'Recognizer2D',
    ) -> None:
        super().__init__()
        self.takes_frames = recognizer == 'Recognizer2D'
        parts = {'type': recognizer, 'backbone': backbone, 'neck': neck}
        self.recognizer = MODELS.build({'_scope_': 'mmaction', **parts})
        run_tin_without_compiled_ops()
        allow_random_start(self.recognizer.backbone)
        expect_timm_layout(self.recognizer)
        self._register_state_dict_hook(_save_under_own_names)
        self._register_load_state_dict_pre_hook(_load_from_own_names)

    def init_weights(self) -> None:
        self.recognizer.init_weights()

    def forward(self, clips: Tensor) -> Tensor:
        if not self.takes_frames:
            return self.recognizer.extract_feat(clips[:, None])[0]
        segments = getattr(self.recognizer.backbone, 'num_segments', 1)
        if clips.shape[2] % segments:  # it would shift features from one video into the next
            raise InputError(
                f'The backbone has num_segments={segments}, and a clip has {clips.shape[2]} '
                'frames. Make them equal.'
            )
        maps = self.recognizer.extract_feat(clips.transpose(1, 2).contiguous())[0]
        if not isinstance(maps, Tensor) or maps.dim() != 4:
            maps = pool(maps)[:, :, None, None]
        return maps.reshape(clips.shape[0], -1, *maps.shape[1:]).transpose(1, 2)


def _load_from_own_names(state: dict, prefix: str, *_: Any) -> None:
    for key in [key for key in state if key.startswith(prefix)]:
        name = key.removeprefix(prefix)
        part = '' if name.startswith('neck.') else 'backbone.'
        state[f'{prefix}recognizer.{part}{name}'] = state.pop(key)


def _save_under_own_names(module: nn.Module, state: dict, prefix: str, metadata: dict) -> None:
    inner = f'{prefix}recognizer.'
    for key in [key for key in state if key.startswith(inner)]:
        state[prefix + key.removeprefix(inner).removeprefix('backbone.')] = state.pop(key)
