"""Running a network on videos' fixed views, with each file decoded once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.fixed_views import SegmentGroup, read_fixed_views
from mmvi2clr.features.embeddings import STREAMS
from mmvi2clr.features.passes import Results, only_rows, read_cached
from mmvi2clr.features.record import Description
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.utils.precision import fast_dtype
from mmvi2clr.video.process import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Network, Pretrained

_FRAMES_AT_ONCE = 24
_CLIPS_AT_ONCE = 32
_PIXELS_AT_ONCE = 32 * 32 * 128 * 128
_MOST_WORKERS = 8
# A smaller backbone waits for the decoder, and would lose precision for nothing.
_LEAST_PARAMETERS_FOR_BF16 = 2_000_000


def computed_rows(
    groups: list[SegmentGroup],
    description: Description,
    load: Callable[[], 'Pretrained'],
    num_workers: int | None,
) -> Results:
    """The features of `STREAMS`, side by side. `load` is called only if a video can be read.

    A frozen image encoder costs the most, so its features have a cache that training shares.
    """
    specs = description.clip_specs
    batch_size = videos_at_once(specs)
    if num_workers is None:
        full_batches = sum(map(len, groups)) // batch_size
        num_workers = min(_MOST_WORKERS, available_cores() - 1, full_batches)
    in_batches = partial(computed_in_batches, batch_size=batch_size, num_workers=num_workers)
    if not description.still_views:
        yield from in_batches(groups, specs, lambda _, views: feature_rows(load(), views))
        return

    other_specs = {name: specs[name] for name in specs if name not in description.still_views}
    cache = RowCache('image_features', description.stills_key)
    keys, known = read_cached(groups, cache)

    def with_known(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        image_features = torch.from_numpy(np.stack([known[row] for row in rows]))
        return feature_rows(load(), views, image_features)

    def with_new(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        image_features = still_rows(load().model, views)
        for row, values in zip(rows, image_features.cpu().numpy(), strict=True):
            cache.add(keys[row], values)
        return feature_rows(load(), views, image_features)

    try:
        yield from in_batches(only_rows(groups, lambda row: row in known), other_specs, with_known)
        yield from in_batches(only_rows(groups, lambda row: row not in known), specs, with_new)
    finally:
        cache.flush()


@torch.no_grad()
def feature_rows(
    pretrained: 'Pretrained', views: Mapping[str, Tensor], image_features: Tensor | None = None
) -> Tensor:
    """The features of `STREAMS` in one row for each video, from views on any device."""
    model = pretrained.model
    device = next(model.parameters()).device
    views = {name: view.to(device) for name, view in views.items()}
    if image_features is not None:
        image_features = image_features.to(device)
    elif model.stills:
        image_features = still_rows(model, views)
    with _fast_precision(model.backbone, device):
        features = pretrained.features(views, image_features)
    return torch.cat([features[stream].float() for stream in STREAMS], 1)


@torch.no_grad()
def still_rows(model: 'Network', views: Mapping[str, Tensor]) -> Tensor:
    """A frozen image encoder's features, from views on any device."""
    device = next(model.parameters()).device
    with _fast_precision(model.image_backbone, device):
        return model.encode_stills({name: view.to(device) for name, view in views.items()}).float()


def _fast_precision(backbone: nn.Module, device: torch.device) -> torch.autocast:
    is_large = sum(each.numel() for each in backbone.parameters()) >= _LEAST_PARAMETERS_FOR_BF16
    use_bf16 = is_large and fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=use_bf16)


def videos_at_once(specs: Mapping[str, ClipSpec]) -> int:
    limits = []
    if clips := specs.get('clips'):
        count = min(_CLIPS_AT_ONCE, _PIXELS_AT_ONCE // (clips.clip_len * clips.size**2))
        limits.append(count // clips.num_clips)
    if stills := specs.get('stills'):
        limits.append(_FRAMES_AT_ONCE // (stills.num_clips * stills.clip_len))
    return max(1, min(limits))


def computed_in_batches(
    groups: list[SegmentGroup],
    specs: Mapping[str, ClipSpec],
    function: Callable[[list[int], dict[str, Tensor]], Tensor],
    batch_size: int,
    num_workers: int,
    timeout: float = DEFAULT_TIMEOUT,
) -> Results:
    """Calls `function` with some rows' numbers and their stacked fixed views."""
    loader: Iterable = DataLoader(
        _FixedViews(groups, specs, timeout),
        batch_size=None,
        num_workers=min(num_workers, len(groups)) if specs else 0,
        collate_fn=_as_it_is,
        generator=torch.Generator(),  # so that a pass leaves the global random state alone
    )
    samples = iter(loader)
    while taken := list(islice(samples, batch_size)):
        readable = {}
        for row, views in taken:
            if isinstance(views, str):
                yield row, views
            else:
                readable[row] = views
        if readable:
            values = function(list(readable), stack_views(list(readable.values())))
            yield from zip(readable, values.cpu().numpy(), strict=True)


def stack_views(videos: Sequence[Mapping[str, np.ndarray]]) -> dict[str, Tensor]:
    """Several videos' views as one batch."""
    return {name: torch.from_numpy(np.stack([each[name] for each in videos])) for name in videos[0]}


def _as_it_is(sample: Any) -> Any:
    """Arrays travel through a pipe. As tensors they would need shared memory, and a worker that
    finds none hangs."""
    return sample


class _FixedViews(IterableDataset):
    def __init__(
        self, groups: list[SegmentGroup], specs: Mapping[str, ClipSpec], timeout: float
    ) -> None:
        self.groups = groups
        self.specs = specs
        self.timeout = timeout

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        own = self.groups[worker.id :: worker.num_workers] if worker else self.groups
        for group in own:
            yield from read_fixed_views(group, self.specs, self.timeout)
