"""Recording the training videos in the checkpoint."""

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch.utils.data import DataLoader

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.checkpoint import KEY


@HOOKS.register_module()
class TrainedOnHook(Hook):
    """Stores hashes of the training videos, by which `test` and `evaluate` leave them out.

    Args:
        with_frames: Also stores up to 10 kB of thumbnails of each, to know re-encoded copies by.
    """

    @checked
    def __init__(self, with_frames: bool = False) -> None:
        self.with_frames = with_frames
        self._earlier = SeenVideos()
        self._record: dict = {}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._earlier = seen_earlier(runner, checkpoint)

    def before_train(self, runner: Runner) -> None:
        seen = self._earlier | seen_in(runner.train_dataloader)
        self._record = seen.as_plain_data(self.with_frames, distributed=True)
        self._record['fine_tuned'] = not is_pretraining(runner.cfg)

    def checkpoint_state(self) -> dict:
        return {'trained_on': self._record}


def seen_earlier(runner: Runner, checkpoint: dict) -> SeenVideos:
    """What the run inherits. For a classifier, videos that were only pretrained on do not count,
    since pretraining never saw their labels."""
    ours = checkpoint.get(KEY, {})
    if is_pretraining(runner.cfg):
        return SeenVideos.from_plain_data(ours.get('trained_on'))
    return SeenVideos.labelled_in(ours)


def seen_in(loader: DataLoader) -> SeenVideos:
    """The videos of those data sets that are ours. All ranks must call it."""
    seen = SeenVideos()
    for dataset in inner_datasets(loader.dataset):
        if isinstance(getattr(dataset, 'videos', None), VideoList):
            seen |= SeenVideos.of(dataset.videos, distributed=True)
    return seen
