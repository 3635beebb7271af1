"""An MMAction2 data set, with its own pipeline, as the source of pretraining clips."""

import os
import random

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.registry import DATASETS

from mmvi2clr.config.arguments import checked
from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.datasets.dataset import ClipSource, VideoClips
from mmvi2clr.lists.entries import Entry
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError


@DATASETS.register_module()
class PipelineClips(VideoClips):
    """Pretraining clips from an MMAction2 data set and its pipeline. Labels are dropped.

    Args:
        dataset: The config of a `VideoDataset` or a `RawframeDataset`. Its pipeline must pack
            uint8 clips of num_clips x 3 x clip_len x size x size.
        clip: That shape, as a `ClipSpec` or a dict. `embed` and fine-tuning read clips by it.
        groups: A regular expression for the part of a file name that names its recording.
    """

    needs_seeds = False

    @checked
    def __init__(self, dataset: dict, clip: ClipSpec, groups: str | None = None) -> None:
        stock = DATASETS.build(dataset)
        records = map(stock.get_data_info, range(len(stock)))
        paths = [os.path.abspath(each.get('filename') or each['frame_dir']) for each in records]
        entries = (Entry(line, path) for line, path in enumerate(paths, 1))
        self.videos = VideoList(str(dataset.get('ann_file')), '/', entries, None, groups)
        if len(self.videos) < len(stock):
            raise InputError(f'{self.videos.origin}: names a video twice. List each once.')
        self.sources = self.videos.sources
        self.clips = ClipSource(clip)
        self.clips.reader = _PipelineReader(clip, stock, paths)
        self.metainfo = {}


class _PipelineReader(ClipReader):
    can_pack = False

    def __init__(self, spec: ClipSpec, stock: BaseDataset, paths: list[str]) -> None:
        super().__init__(spec)
        self._stock = stock
        self._rows = {path: row for row, path in enumerate(paths)}

    def read(self, path: str, seed: int | None) -> np.ndarray:
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed % 2**32)
        try:
            # Indexing would answer a failure with another video, under this one's number.
            clips = self._stock.prepare_data(self._rows[path])['inputs']
        except Exception as error:  # decoders and transforms share no base
            raise UnreadableVideo(path, f'its pipeline raised {error!r}') from error
        spec = self.spec
        wanted = (spec.num_clips, 3, spec.clip_len, spec.size, spec.size)
        if clips.shape != wanted or clips.dtype != torch.uint8:
            raise InputError(
                f'{path}: its pipeline gives {clips.dtype} of {tuple(clips.shape)}, and '
                f'train_dataloader.dataset.clip says uint8 of {wanted}. Make them agree, with '
                "FormatShape's input_format='NCTHW' and no normalisation."
            )
        return clips.permute(0, 2, 3, 4, 1).contiguous().numpy()
