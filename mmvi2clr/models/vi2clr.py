from typing import Any

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.clustering.clusters import LEFT_OUT, Clusters
from mmvi2clr.errors import InputError
from mmvi2clr.models.backbones import measure_width, pool, use_channels_last
from mmvi2clr.models.bank import STREAMS, Bank
from mmvi2clr.models.weights import load_backbone


@MODELS.register_module()
class Vi2CLR(BaseModel):
    """A video encoder and an image encoder, trained on one clustering of their joint embedding.

    The video encoder is named `backbone` so that MMAction2's `load_from` finds it.
    `ClusteringHook` supplies `bank` and `clusters`. docs/configs.md explains each argument.
    """

    def __init__(
        self,
        backbone: dict,
        image_backbone: dict,
        head: dict,
        center_loss: dict,
        video_loss: dict,
        image_loss: dict,
        num_positives: int = 4,
        num_negatives: int = 4096,
        own_positive: bool = True,
        cross_weight: float = 0.0,
        bank_momentum: float = 0.5,
        video_channels: int | None = None,
        image_channels: int | None = None,
        video_weights: str | None = None,
        image_weights: str | None = None,
        freeze_image_backbone: bool = False,
        channels_last: bool = False,
        compile_backbones: bool | dict = False,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {'type': 'ClipPreprocessor'})
        self.backbone = MODELS.build({'_scope_': 'mmaction', **backbone})
        self.image_backbone = MODELS.build({'_scope_': 'mmpretrain', **image_backbone})
        self.widths = {
            'video': video_channels or measure_width(self.backbone, (8, 64, 64), 'video_channels'),
            'image': image_channels
            or measure_width(self.image_backbone, (64, 64), 'image_channels'),
        }
        self.video_head = MODELS.build({**head, 'in_channels': self.widths['video']})
        self.image_head = MODELS.build({**head, 'in_channels': self.widths['image']})
        self.joint_head = MODELS.build({**head, 'in_channels': 2 * head['out_channels']})
        self.center_loss = MODELS.build(center_loss)
        self.video_loss = MODELS.build(video_loss)
        self.image_loss = MODELS.build(image_loss)

        self.num_positives, self.num_negatives = num_positives, num_negatives
        self.own_positive, self.cross_weight = own_positive, cross_weight
        self.bank_momentum = bank_momentum
        self.bank: Bank | None = None
        self.clusters: Clusters | None = None

        self.video_weights, self.image_weights = video_weights, image_weights
        self.freeze_image_backbone = freeze_image_backbone
        if freeze_image_backbone:
            self.image_backbone.requires_grad_(False)
        self.channels_last = channels_last
        for encoder in (self.backbone, self.image_backbone):
            if channels_last:
                use_channels_last(encoder)
            if compile_backbones is not False:
                encoder.compile(**({} if compile_backbones is True else compile_backbones))
        self.train()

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
        self, clips: Tensor, frames: Tensor, index: Tensor, readable: Tensor, mode: str = 'tensor'
    ) -> Any:
        """'loss' gives the losses; 'tensor' gives `encode`, averaged over each video's clips;
        'predict' gives that as the one-element list that MMEngine's evaluator expects."""
        outputs = self.encode(clips, frames)
        if mode == 'loss':
            return self._loss(outputs, index, readable)
        averaged = _mean_per_video(outputs, len(index))
        return [averaged] if mode == 'predict' else averaged

    def encode(self, clips: Tensor, frames: Tensor) -> dict[str, Tensor]:
        """Per clip, the three unit embeddings and both backbones' pooled features."""
        if self.channels_last:
            clips = clips.contiguous(memory_format=torch.channels_last_3d)
            frames = frames.contiguous(memory_format=torch.channels_last)
        video_features = self._checked(pool(self.backbone(clips)), 'video')
        image_features = self._checked(pool(self.image_backbone(frames)), 'image')
        video, image = self.video_head(video_features), self.image_head(image_features)
        return {
            'video': video,
            'image': image,
            'joint': self.joint_head(torch.cat([video, image], 1)),
            'video_features': video_features,
            'image_features': image_features,
        }

    def _checked(self, features: Tensor, stream: str) -> Tensor:
        if features.shape[1] != self.widths[stream]:
            raise InputError(
                f'The {stream} backbone gives {features.shape[1]} features where its head takes '
                f'{self.widths[stream]}. Set model.{stream}_channels={features.shape[1]}.'
            )
        return features

    def _loss(
        self, outputs: dict[str, Tensor], index: Tensor, readable: Tensor
    ) -> dict[str, Tensor]:
        bank, clusters = self.bank, self.clusters
        if bank is None or clusters is None:
            raise InputError(
                'Vi2CLR has no clusters to train on. Add ClusteringHook to the config.'
            )
        views = len(outputs['joint']) // len(index)
        videos = index.repeat_interleave(views)
        labels = clusters.labels[videos]
        valid = readable.repeat_interleave(views) & (labels != LEFT_OUT)

        positives = clusters.draw_mates(videos, self.num_positives)
        if self.own_positive:
            positives = torch.cat([videos[:, None], positives], 1)
        negatives, is_negative = clusters.draw_others(videos, self.num_negatives)

        losses = {
            'loss_center': self.center_loss(
                outputs['joint'],
                clusters.centers,
                clusters.concentration,
                labels.clamp(min=0),
                valid,
            )
        }

        def contrast(loss: nn.Module, stream: str, rows: Tensor) -> Tensor:
            return loss(outputs[stream], rows[positives], rows[negatives], is_negative, valid)

        losses['loss_video'] = contrast(self.video_loss, 'video', bank.rows['video'])
        losses['loss_image'] = contrast(self.image_loss, 'image', bank.rows['image'])
        if self.cross_weight:
            # The video encoder teaches the image encoder, and gets no gradient back.
            taught = contrast(self.image_loss, 'image', bank.rows['video'])
            losses['loss_image'] = losses['loss_image'] + self.cross_weight * taught
        embeddings = {stream: outputs[stream].detach() for stream in STREAMS}
        bank.write(index, _mean_per_video(embeddings, len(index)), readable, self.bank_momentum)
        return losses


def _mean_per_video(outputs: dict[str, Tensor], videos: int) -> dict[str, Tensor]:
    return {name: rows.float().unflatten(0, (videos, -1)).mean(1) for name, rows in outputs.items()}
