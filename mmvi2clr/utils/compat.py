"""Workarounds for faults upstream, each with the release that would retire it.

`import mmvi2clr` installs the import-time ones. Nothing heavy is imported here at module level.
"""

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import lacks_gpu

_MULTIMODAL_SWITCHES = ('mmaction.utils.dependency', 'mmpretrain.utils.dependency')
_PICKLED_IN_LOGS = (
    'builtins.getattr',
    'mmengine.logging.history_buffer.HistoryBuffer',
    'numpy._core.multiarray._reconstruct',
    'numpy._core.multiarray.scalar',
    'numpy.core.multiarray._reconstruct',
    'numpy.core.multiarray.scalar',
    'numpy.dtype',
    'numpy.ndarray',
)


def repair_imports() -> None:
    """Makes `mmaction.models` and `mmpretrain.models` importable, whenever that happens."""
    _stand_in_for_drn()
    # mmcv-lite 2.1 warns about compiled operators that nothing here uses.
    warnings.filterwarnings('ignore', 'Fail to import ``MultiScaleDeformableAttention')
    sys.meta_path.insert(0, _MultimodalFinder())
    for name in _MULTIMODAL_SWITCHES:
        if name in sys.modules:
            _switch_off_multimodal(sys.modules[name])


def _stand_in_for_drn() -> None:
    """mmaction2 1.2.0 imports `localizers.drn`, which its wheel lacks. Retired by a whole one."""
    mmaction = find_spec('mmaction')
    if (
        not mmaction
        or Path(str(mmaction.origin)).with_name('models').joinpath('localizers/drn').exists()
    ):
        return
    for name in ('mmaction.models.localizers.drn', 'mmaction.models.localizers.drn.drn'):
        sys.modules.setdefault(name, ModuleType(name)).__dict__['DRN'] = None


def _switch_off_multimodal(switch: ModuleType) -> None:
    """The text models of mmaction2 and mmpretrain 1.2.0 were written for transformers 4.28.

    Beside a current one they take all other models down with them. Retired by their next releases.
    """
    if switch.WITH_MULTIMODAL:
        major, minor = metadata.version('transformers').split('.')[:2]
        switch.__dict__['WITH_MULTIMODAL'] = (int(major), int(minor)) < (4, 50)


class _MultimodalLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _switch_off_multimodal(module)


class _MultimodalFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _MULTIMODAL_SWITCHES else None
        if spec and spec.origin:
            spec.loader = _MultimodalLoader(name, spec.origin)
        return spec


def require_opencv() -> None:
    """mmaction2 1.2.0 and mmcv 2.1 ask for the OpenCV that needs a desktop's libraries."""
    if find_spec('mmaction') is None:
        raise InputError(
            'mmaction2 asks for decord, which has no wheel for this machine, so pip left both out. '
            "Run `pip install --no-deps 'mmaction2>=1.2,<1.3'`."
        )
    try:
        import_module('cv2')
    except ImportError as error:
        raise InputError(
            f'OpenCV does not load ({error}). Run `apt-get install libgl1 libglib2.0-0`, or '
            '`pip install --force-reinstall --no-deps opencv-contrib-python-headless`.'
        ) from error


def ignoring_bad_tags(pyav_version: str) -> dict[str, Any]:
    """Options for `av.open`. Before 19 a tag that is not UTF-8 fails it, and 19 has no such option.

    Retired by requiring PyAV 19, which needs Python 3.12.
    """
    return {'metadata_errors': 'ignore'} if int(pyav_version.split('.')[0]) < 19 else {}


def start_process_group(launcher: str, **options: Any) -> None:
    """mmengine 0.11's launchers select a CUDA device even where there is none.

    Retired by an mmengine that starts gloo on a CPU.
    """
    import torch
    from mmengine.dist import init_dist

    if not lacks_gpu():
        if torch.multiprocessing.get_start_method(allow_none=True) is None:
            torch.multiprocessing.set_start_method('fork')  # or mmengine would choose 'spawn'
        return init_dist(launcher, **options)
    if launcher != 'pytorch':
        raise InputError(f'--launcher {launcher} needs GPUs. On CPUs use tools/dist_train.sh.')
    os.environ.setdefault('LOCAL_RANK', '0')
    torch.distributed.init_process_group('gloo')


class _Ignored:
    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def ignoring_pickled_logs() -> AbstractContextManager:
    """mmengine 0.11 pickles its log histories into checkpoints, which `weights_only` refuses.

    Allowing them would allow `getattr`, so inside this context they load as empty objects.
    Retired by an mmengine that saves plain data.
    """
    from torch.serialization import safe_globals

    return safe_globals([(_Ignored, name) for name in _PICKLED_IN_LOGS])


def set_config_name(cfg: Any, filename: str) -> None:
    """mmengine 0.11 names its dump after the config's file, even where that replaces the file.

    Retired by an mmengine that takes a name for it.
    """
    object.__setattr__(cfg, '_filename', filename)


def allow_random_start(backbone: Any) -> None:
    """mmaction2 1.2.0's TSM backbones load image weights by default, and fail if none are named.

    Retired by an mmaction2 that checks.
    """
    if not getattr(backbone, 'pretrained2d', False):
        return
    if not getattr(backbone, 'pretrained', None) and 'Pretrained' not in str(backbone.init_cfg):
        backbone.pretrained2d = False


def expect_timm_layout(recognizer: Any) -> None:
    """mmaction2 1.2.0 takes the rows of a current timm's Swin for its channels.

    Retired by an mmaction2 that asks timm.
    """
    if getattr(recognizer.backbone, 'output_fmt', None) == 'NHWC':
        recognizer.feature_shape = 'NHWC'


def run_tin_without_compiled_ops() -> None:
    """mmaction2 1.2.0's TIN shifts frames by a CUDA kernel, which mmcv-lite lacks.

    Retired by an mmaction2 that does it in torch.
    """
    if find_spec('mmcv._ext') is None:
        import_module('mmaction.models.backbones.resnet_tin').__dict__['linear_sampler'] = _delayed


def _delayed(maps: Any, delays: Any) -> Any:
    """B × T × C × H × W, with each group of channels later by its B × groups of frames."""
    import torch

    times = torch.arange(maps.shape[1], device=maps.device)
    distances = times[:, None] - times - delays[:, :, None, None]
    weights = (1 - distances.abs()).clamp(min=0)
    groups = maps.unflatten(2, (delays.shape[1], -1))
    return torch.einsum('bgts,bsgchw->btgchw', weights, groups).flatten(2, 3)


def overruns_channels_last(layer: Any) -> bool:
    """On a CPU with only AVX2, torch 2.14 overruns a buffer in the gradient of a strided 1 × 1
    `conv2d` of under 8 channels, if they come last. Retired by a torch with a mended oneDNN."""
    return set(layer.kernel_size) == {1} and max(layer.stride) > 1 and layer.in_channels < 8


def keep_channels_first(backbone: Any) -> None:
    """In those of its 2D convolutions that would overrun otherwise."""
    import torch

    for layer in backbone.modules():
        if isinstance(layer, torch.nn.Conv2d) and overruns_channels_last(layer):
            layer.weight.data = layer.weight.data.clone(memory_format=torch.contiguous_format)
            layer.register_forward_pre_hook(_as_contiguous)


def _as_contiguous(module: Any, inputs: Any) -> Any:
    return inputs[0].contiguous()


def keep_scores_in_fp32(head: Any) -> None:
    """mmaction2 1.2.0's heads and metrics call `.numpy()` on the scores, which bf16 refuses.

    Retired by an mmaction2 that converts them.
    """
    head.register_forward_hook(_as_fp32)


def _as_fp32(module: Any, inputs: Any, scores: Any) -> Any:
    return scores.float() if hasattr(scores, 'float') else scores
