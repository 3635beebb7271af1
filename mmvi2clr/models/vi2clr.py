from typing import Any

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters
from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, Share
from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models import building
from mmvi2clr.models.backbones import measure_width, pool
from mmvi2clr.models.bank import STREAMS, Bank
from mmvi2clr.models.heads import PrincipalHead
from mmvi2clr.models.hub import published_settings
from mmvi2clr.models.losses import Step
from mmvi2clr.models.pooling import Views, encode_stills, frame_features, pooled_width
from mmvi2clr.models.weights import load_backbone
from mmvi2clr.utils.errors import InputError


@MODELS.register_module()
class Vi2CLR(BaseModel):
    """A video encoder and an image encoder, trained on one clustering of their joint embedding.

    The method is from Diba et al., ICCV 2021. Hooks give the model its `bank` and, before each
    epoch, its `clustering`.

    Args:
        backbone: The video encoder, from MMAction2. Under this name, its `load_from` finds it.
        image_backbone: The image encoder, from MMPreTrain.
        head: Built once for each encoder, with that encoder's width as `in_channels`.
        fusion: Makes the joint embedding: `ConcatFusion`, `JointHead` or your own `Fusion`.
        pooling: Makes one feature of the image encoder's frames: a `Pooling`.
        losses: Each `LossTerm` by its name. None drops an inherited one.
        positives: Draws the videos that a clip is drawn to, as `ClusterMates` does.
        negatives: Draws the videos that a clip is pushed from, as `OtherClusters` does.
        bank: Keeps every video's running embeddings: a `Bank`.
        data_preprocessor: Augments and normalises the clips: a `ClipPreprocessor`.
        video_weights: A file or `hf-hub:NAME` that the video encoder starts from.
        image_weights: The same for the image encoder. With `stills`, it may be a video model.
        teacher_config: The config of `image_weights`, if they are a checkpoint of MMAction2.
        frozen_share: The share of the video encoder's layers, from its input on, that stay fixed.
            Above 0, all its BatchNorm layers also keep their statistics.
        freeze_image_backbone: Keeps the image encoder as it starts.
        stills: The `count` and `size` of the frames from which a frozen image encoder's feature
            is computed, once for each video. A network that takes only its own size gets that.
            Without `stills`, the image encoder sees each clip's middle frame.
        clip_shape: The T × H × W of the video encoder's clips. A run takes it from its data set.
        video_channels: The video encoder's width. By default a trial clip finds it.
        image_channels: The same for the image encoder.
        channels_last: A faster layout in memory, with the same results.
        compile_backbones: True, or the options of `torch.compile`.
    """

    @checked
    def __init__(
        self,
        backbone: dict,
        image_backbone: dict,
        head: dict,
        fusion: dict,
        pooling: dict,
        losses: dict[str, dict | None],
        positives: dict,
        negatives: dict,
        bank: dict,
        data_preprocessor: dict,
        video_weights: str | None = None,
        image_weights: str | None = None,
        freeze_image_backbone: bool = False,
        stills: Stills | None = None,
        video_channels: Count | None = None,
        image_channels: Count | None = None,
        channels_last: bool = False,
        compile_backbones: bool | dict = False,
        teacher_config: str | None = None,
        frozen_share: Share = 0.0,
        clip_shape: tuple[Count, Count, Count] = (8, 64, 64),
    ) -> None:
        if stills and not freeze_image_backbone:
            raise InputError('model.stills needs freeze_image_backbone=True.')
        parts = {
            'backbone': backbone,
            'image_backbone': image_backbone,
            'data_preprocessor': data_preprocessor,
        }
        # A checkpoint records what the weights filled in, and so opens without them.
        completed = building.frame_settings(backbone)
        completed |= building.teacher_settings(parts, image_weights, teacher_config, stills)
        completed |= published_settings(parts | completed, video_weights, image_weights)
        self.completed_config = completed
        parts |= completed
        super().__init__(parts['data_preprocessor'])
        self.video_weights = video_weights
        self.image_weights = image_weights
        self.freeze_image_backbone = freeze_image_backbone
        self.channels_last = channels_last
        self.clip_shape = clip_shape
        self.frozen_share = frozen_share

        self.backbone = MODELS.build({'_scope_': 'mmaction', **parts['backbone']})
        self.image_backbone = MODELS.build({'_scope_': 'mmpretrain', **parts['image_backbone']})
        fixed_size = getattr(self.image_backbone, 'fixed_size', None)
        if stills and fixed_size:
            completed['stills'] = {'count': stills.count, 'size': fixed_size}
        self.stills = Stills(**completed['stills']) if 'stills' in completed else stills
        self.pooling = MODELS.build(pooling)
        self.widths = {
            'video': video_channels or measure_width(self.backbone, clip_shape),
            'image': image_channels
            or pooled_width(self.image_backbone, self.pooling, self.stills, clip_shape[-1]),
        }
        self._stream_widths = self._build_heads(head, fusion)
        self.widths['joint'] = self.fusion.feature_width(self._stream_widths)
        self.losses = building.build_losses(losses, self._stream_widths)
        self.positives = MODELS.build(positives)
        self.negatives = MODELS.build(negatives)
        self._bank_config = bank
        self.bank: Bank | None = None
        self.clustering: Clustering | None = None

        if frozen_share:
            building.freeze_early_layers(self.backbone, frozen_share, clip_shape)
        if freeze_image_backbone:
            self.image_backbone.requires_grad_(False)
        building.speed_up(self.backbone, channels_last, compile_backbones)
        if not stills:  # or it does not run in every step
            building.speed_up(self.image_backbone, channels_last, compile_backbones)
        self.train()

    def _build_heads(self, head: dict, fusion: dict) -> dict[str, int]:
        """Returns the width of each stream that `encode` gives."""

        def build_head(in_channels: int) -> nn.Module:
            return MODELS.build({**head, 'in_channels': in_channels})

        widths = {
            'video': head['out_channels'],
            'image': head['out_channels'],
            'video_features': self.widths['video'],
            'image_features': self.widths['image'],
        }
        self.video_head = build_head(self.widths['video'])
        self.image_head: Any
        if self.stills:
            self.image_head = PrincipalHead(self.widths['image'], head['out_channels'])
            widths['image_unit'] = self.widths['image']
        else:
            self.image_head = build_head(self.widths['image'])
        self.fusion = MODELS.build(fusion)
        return widths | self.fusion.setup(widths, build_head)

    @property
    def clusters(self) -> Clusters | None:
        """This epoch's clusters, at the hook's level."""
        return self.clustering.clusters if self.clustering else None

    def new_bank(self, size: int) -> Bank:
        """A blank bank for `size` videos, with the streams that are clustered or read by a loss."""
        streams = list(STREAMS)
        for term in self.losses.values():
            streams += term.streams
        bank = MODELS.build(self._bank_config)
        widths = {stream: self._stream_widths[stream] for stream in streams}
        bank.allocate(size, widths, next(self.parameters()).device)
        return bank

    def init_weights(self) -> None:
        super().init_weights()
        if self.video_weights:
            load_backbone(self.backbone, self.video_weights, 'video')
        if self.image_weights:
            load_backbone(self.image_backbone, self.image_weights, 'image')

    def train(self, mode: bool = True) -> 'Vi2CLR':
        super().train(mode)
        if self.frozen_share:
            building.hold_statistics(self.backbone)
        if self.freeze_image_backbone:
            self.image_backbone.eval()
        return self

    def forward(
        self,
        clips: Tensor,
        frames: Tensor | None = None,
        index: Any = None,
        readable: Any = None,
        mode: str = 'tensor',
        image_features: Tensor | None = None,
        scene_free: Tensor | None = None,
    ) -> Any:
        """Takes what `ClipPreprocessor` gives.

        The mode 'loss' gives the losses by name. 'tensor' gives `encode`'s streams, averaged over
        each video's clips, and `joint_features`. 'predict' gives that in a list, for evaluators.
        """
        outputs = self.encode(clips, frames, image_features)
        if mode == 'loss':
            return self._train_on(self._step(clips, outputs, index, readable, scene_free), readable)
        averaged = _mean_per_video(outputs, index.shape[0])
        averaged['joint_features'] = self.fusion.features(averaged)
        return [averaged] if mode == 'predict' else averaged

    def embed(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        """The 'tensor' outputs for a data set's batch."""
        return self(**self.data_preprocessor(batch))

    def encode(
        self, clips: Tensor, frames: Tensor | None, image_features: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Every stream, as B × D, for B clips and their middle frames or ready image features."""
        if self.channels_last:
            clips = clips.contiguous(memory_format=torch.channels_last_3d)
        video_features = self._check_width(pool(self.backbone(clips)), 'video')
        if image_features is None:
            assert frames is not None
            image_features = self.encode_frames(frames)
        outputs = {
            'video': self.video_head(video_features),
            'image': self.image_head(image_features),
            'video_features': video_features,
            'image_features': image_features,
        }
        if self.stills:
            outputs['image_unit'] = normalize(self.image_head.standardize(image_features))
        return outputs | self.fusion(outputs)

    def encode_frames(self, frames: Tensor) -> Tensor:
        """The image features of single normalised frames, B × 3 × H × W."""
        if self.channels_last:
            frames = frames.contiguous(memory_format=torch.channels_last)
        features = self.pooling(frame_features(self.image_backbone, frames, per_video=1), {})
        return self._check_width(features, 'image')

    def encode_stills(self, views: Views) -> Tensor:
        """The frozen stream's features, from the views that its pooling asks for."""
        assert self.stills is not None
        normalized = self.data_preprocessor.for_image_encoder
        features = encode_stills(self.image_backbone, self.pooling, self.stills, normalized, views)
        return self._check_width(features, 'image')

    def _check_width(self, features: Tensor, stream: str) -> Tensor:
        if features.shape[1] != self.widths[stream]:
            raise InputError(
                f'The {stream} backbone gives {features.shape[1]} features where its head takes '
                f'{self.widths[stream]}. Set model.{stream}_channels={features.shape[1]}.'
            )
        return features

    def _step(
        self,
        clips: Tensor,
        outputs: dict[str, Tensor],
        index: Tensor,
        readable: Tensor,
        scene_free: Tensor | None,
    ) -> Step:
        if self.bank is None or self.clustering is None:
            raise InputError(
                'Vi2CLR has no clusters to train on. Add ClusteringHook to the config.'
            )
        clips_per_video = len(outputs['joint']) // len(index)
        videos = index.repeat_interleave(clips_per_video)
        is_clustered = self.clustering.clusters.labels[videos] != LEFT_OUT
        valid = readable.repeat_interleave(clips_per_video) & is_clustered
        positives = self.positives(videos, self.clustering)
        negatives, is_negative = self.negatives(videos, self.clustering)
        return Step(
            clips=clips,
            outputs=outputs,
            videos=videos,
            valid=valid,
            scene_free=torch.ones_like(valid) if scene_free is None else scene_free,
            rows=self.bank.rows,
            clustering=self.clustering,
            positives=positives,
            negatives=negatives,
            is_negative=is_negative,
            clips_per_video=clips_per_video,
        )

    def _train_on(self, step: Step, readable: Tensor) -> dict[str, Tensor]:
        """Returns the weighted losses, after writing the step's videos into the bank."""
        assert self.bank is not None
        losses = {f'loss_{name}': term.weight * term(step) for name, term in self.losses.items()}
        index = step.videos[:: step.clips_per_video]
        with torch.no_grad():
            embeddings = _mean_per_video(self.bank.embeddings(self, step), len(index))
        self.bank.write(index, embeddings, readable, self.bank.momentum)
        return losses


def _mean_per_video(outputs: dict[str, Tensor], videos: int) -> dict[str, Tensor]:
    return {
        name: rows.float().reshape(videos, -1, rows.shape[1]).mean(1)
        for name, rows in outputs.items()
    }
