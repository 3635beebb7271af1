from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters
from mmvi2clr.config.kinds import Count, NotNegative, PassedTo, Share, Whole
from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models.backbones import measure_width, pool, use_channels_last
from mmvi2clr.models.bank import Bank
from mmvi2clr.models.heads import PrincipalHead
from mmvi2clr.models.hub import published_settings
from mmvi2clr.models.joint import side_by_side
from mmvi2clr.models.step import Step
from mmvi2clr.models.terms import bank_streams, paper_terms
from mmvi2clr.models.weights import load_backbone
from mmvi2clr.utils.errors import InputError


@MODELS.register_module()
class Vi2CLR(BaseModel):
    """A video encoder and an image encoder, trained on one clustering of their joint embedding.

    The video encoder is named `backbone` so that MMAction2's `load_from` finds it. The hooks
    supply `bank` and `clustering`. configs/_base_/recipe.py explains the loss's arguments,
    docs/backbones.md the encoders', and docs/extending.md those that take classes.
    """

    def __init__(
        self,
        backbone: dict,
        image_backbone: dict,
        head: dict,
        center_loss: dict | None = None,
        video_loss: dict | None = None,
        image_loss: dict | None = None,
        num_positives: Whole = 4,
        num_negatives: Count = 4096,
        own_positive: bool = True,
        cross_weight: NotNegative = 0.0,
        bank_momentum: Share = 0.5,
        video_channels: Count | None = None,
        image_channels: Count | None = None,
        video_weights: str | None = None,
        image_weights: str | None = None,
        freeze_image_backbone: bool = False,
        channels_last: bool = False,
        compile_backbones: bool | dict = False,
        data_preprocessor: dict | None = None,
        loss_terms: Sequence[dict] | None = None,
        positives: Annotated[dict, PassedTo('ClusterMates')] | None = None,
        negatives: Annotated[dict, PassedTo('OtherClusters')] | None = None,
        bank: Annotated[dict, PassedTo('Bank')] | None = None,
        video_share: Share | None = None,
        stills: Annotated[dict, PassedTo(Stills)] | None = None,
    ) -> None:
        parts = {
            'backbone': backbone,
            'image_backbone': image_backbone,
            'data_preprocessor': data_preprocessor or {'type': 'ClipPreprocessor'},
        }
        # What published weights settle. A checkpoint keeps it, and so opens without them.
        self.settled = published_settings(parts, video_weights, image_weights)
        parts |= self.settled
        super().__init__(parts['data_preprocessor'])
        if stills and not (freeze_image_backbone and video_share is not None):
            raise InputError('model.stills needs freeze_image_backbone=True and a video_share.')
        self.video_share, self.stills = video_share, Stills(**stills) if stills else None

        self.backbone = MODELS.build({'_scope_': 'mmaction', **parts['backbone']})
        self.image_backbone = MODELS.build({'_scope_': 'mmpretrain', **parts['image_backbone']})
        self.image_settings = parts['image_backbone']
        side = self.stills.size if self.stills else 64
        self.widths = {
            'video': video_channels or measure_width(self.backbone, (8, 64, 64), 'video_channels'),
            'image': image_channels
            or measure_width(self.image_backbone, (side, side), 'image_channels'),
        }
        widths = self._build_heads(head)
        self._build_terms(loss_terms, [center_loss, video_loss, image_loss], cross_weight, widths)

        if (positives := positives or {}).get('type', 'ClusterMates') == 'ClusterMates':
            mates = {'type': 'ClusterMates', 'count': num_positives, 'own': own_positive}
            positives = {**mates, **positives}
        if (negatives := negatives or {}).get('type', 'OtherClusters') == 'OtherClusters':
            negatives = {'type': 'OtherClusters', 'count': num_negatives, **negatives}
        self.positives, self.negatives = MODELS.build(positives), MODELS.build(negatives)
        self.bank_momentum = bank_momentum
        self._bank = {'type': 'Bank', **(bank or {}), 'widths': bank_streams(self.terms, widths)}
        self.bank: Bank | None = None
        self.clustering: Clustering | None = None

        self.video_weights, self.image_weights = video_weights, image_weights
        self.freeze_image_backbone = freeze_image_backbone
        if freeze_image_backbone:
            self.image_backbone.requires_grad_(False)
        self.channels_last = channels_last
        for encoder in (self.backbone, self.image_backbone)[: 1 if stills else 2]:
            if channels_last:
                use_channels_last(encoder)
            if compile_backbones is not False:
                encoder.compile(**({} if compile_backbones is True else compile_backbones))
        self.train()

    def _build_heads(self, head: dict) -> dict[str, int]:
        """Returns the width of each of `encode`'s outputs."""
        video, image, out = self.widths['video'], self.widths['image'], head['out_channels']
        self.video_head = MODELS.build({**head, 'in_channels': video})
        if self.stills:
            self.image_head = PrincipalHead(image, out)
        else:
            self.image_head = MODELS.build({**head, 'in_channels': image})
        widths = {'video': out, 'image': out, 'video_features': video, 'image_features': image}
        if self.video_share is None:
            self.joint_head = MODELS.build({**head, 'in_channels': 2 * out})
            self.widths['joint'] = out
            return {**widths, 'joint': out}
        learning = ['video'] if self.stills else ['video', 'image']
        self.statistics = nn.ModuleDict(
            {stream: nn.BatchNorm1d(self.widths[stream], affine=False) for stream in learning}
        )
        self.widths['joint'] = video + image
        return {**widths, 'joint': 2 * out, 'video_unit': video, 'image_unit': image}

    def _build_terms(
        self, terms: Sequence[dict] | None, losses: list, cross_weight: NotNegative, widths: dict
    ) -> None:
        if terms is None and not all(losses):
            raise InputError('Give model.loss_terms, or center_loss, video_loss and image_loss.')
        if terms is not None and any(loss and 'type' not in loss for loss in losses):
            raise InputError(
                'This config lists model.loss_terms, so center_loss, video_loss and image_loss '
                'would have no effect. Change the entries of that list instead.'
            )
        self.loss_terms = nn.ModuleList(map(MODELS.build, terms or ()))
        self.terms: list[Any] = list(self.loss_terms)
        if terms is None:
            self.center_loss, self.video_loss, self.image_loss = map(MODELS.build, losses)
            self.terms = paper_terms(
                self.center_loss, self.video_loss, self.image_loss, cross_weight
            )
        for term in self.terms:
            term.setup(widths)

    @property
    def clusters(self) -> Clusters | None:
        return self.clustering.clusters if self.clustering else None

    def new_bank(self, size: int) -> Bank:
        return MODELS.build({**self._bank, 'size': size, 'device': next(self.parameters()).device})

    def init_weights(self) -> None:
        super().init_weights()
        if self.video_weights:
            load_backbone(self.backbone, self.video_weights, 'video')
        if self.image_weights:
            load_backbone(self.image_backbone, self.image_weights, 'image')

    def train(self, mode: bool = True) -> 'Vi2CLR':
        super().train(mode)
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
        """'loss' gives the losses; 'tensor' gives `encode`, averaged over each video's clips, and
        `joint_features`; 'predict' gives that as the one-element list that evaluators expect."""
        given = {} if image_features is None else {'image_features': image_features}
        outputs = self.encode(clips, frames, **given)
        if mode == 'loss':
            return self._loss(clips, outputs, index, readable, scene_free)
        averaged = _mean_per_video(outputs, len(index))
        if self.video_share is None:
            averaged['joint_features'] = normalize(averaged['joint'])
        else:
            units = averaged['video_unit'], averaged['image_unit']
            averaged['joint_features'] = side_by_side(*units, self.video_share)
        return [averaged] if mode == 'predict' else averaged

    def embed(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        """The 'tensor' outputs for a data set's batch."""
        return self(**self.data_preprocessor(batch))

    def encode(
        self, clips: Tensor, frames: Tensor | None, image_features: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Per clip, the three unit embeddings and both backbones' pooled `STREAM_features`. With a
        `video_share`, also those features standardised and of unit length, as `STREAM_unit`."""
        if self.channels_last:
            clips = clips.contiguous(memory_format=torch.channels_last_3d)
        video_features = self._checked(pool(self.backbone(clips)), 'video')
        if image_features is None:
            assert frames is not None
            image_features = self.encode_frames(frames)
        video, image = self.video_head(video_features), self.image_head(image_features)
        outputs = {'video_features': video_features, 'image_features': image_features}
        if self.video_share is None:
            joint = self.joint_head(torch.cat([video, image], 1))
        else:
            joint = side_by_side(video, image, self.video_share)
            standardize = self.image_head.standardize if self.stills else self.statistics['image']
            outputs['video_unit'] = normalize(self.statistics['video'](video_features.float()))
            outputs['image_unit'] = normalize(standardize(image_features.float()))
        return {'video': video, 'image': image, 'joint': joint, **outputs}

    def encode_frames(self, frames: Tensor) -> Tensor:
        if self.channels_last:
            frames = frames.contiguous(memory_format=torch.channels_last)
        return self._checked(pool(self.image_backbone(frames)), 'image')

    def _checked(self, features: Tensor, stream: str) -> Tensor:
        if features.shape[1] != self.widths[stream]:
            raise InputError(
                f'The {stream} backbone gives {features.shape[1]} features where its head takes '
                f'{self.widths[stream]}. Set model.{stream}_channels={features.shape[1]}.'
            )
        return features

    def _loss(
        self,
        clips: Tensor,
        outputs: dict[str, Tensor],
        index: Tensor,
        readable: Tensor,
        scene_free: Tensor | None,
    ) -> dict[str, Tensor]:
        bank, clustering = self.bank, self.clustering
        if bank is None or clustering is None:
            raise InputError(
                'Vi2CLR has no clusters to train on. Add ClusteringHook to the config.'
            )
        views = len(outputs['joint']) // len(index)
        videos = index.repeat_interleave(views)
        valid = readable.repeat_interleave(views) & (clustering.clusters.labels[videos] != LEFT_OUT)
        scene_free = torch.ones_like(valid) if scene_free is None else scene_free
        pairs = self.positives(videos, clustering), *self.negatives(videos, clustering)
        step = Step(clips, outputs, videos, valid, scene_free, bank.rows, clustering, *pairs)
        step = replace(step, clips_per_video=views)

        losses: dict[str, Tensor] = {}
        for term in self.terms:
            name = f'loss_{term.name}'
            losses[name] = term.weight * term(step) + losses.get(name, 0)
        with torch.no_grad():
            embeddings = _mean_per_video(bank.embeddings(self, step), len(index))
        bank.write(index, embeddings, readable, self.bank_momentum)
        return losses


def _mean_per_video(outputs: dict[str, Tensor], videos: int) -> dict[str, Tensor]:
    return {name: rows.float().unflatten(0, (videos, -1)).mean(1) for name, rows in outputs.items()}
