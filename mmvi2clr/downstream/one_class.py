"""Refusing a classifier that gives the same answer for every video."""

from collections import defaultdict
from itertools import chain, islice, zip_longest

import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.downstream.videos import LabelledVideos, packed
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.utils.errors import TrainingError

_MOST_VIDEOS = 200


@HOOKS.register_module()
class OneClassHook(Hook):
    """Ends a fine-tune in an error if it gives one class for all of up to 200 training videos.

    The last checkpoint records the error, so that `predict` and `export` refuse it too.
    """

    priority = 'LOWEST'  # so that the run counts as finished before the error

    def before_train(self, runner: Runner) -> None:
        self._fault: str | None = None  # '' once it is known to be sound

    def after_train_iter(self, runner: Runner, *_: object, **__: object) -> None:
        if runner.iter + 1 == runner.max_iters:
            self._fault = _find_fault(runner)

    def checkpoint_state(self) -> dict:
        return {'fault': self._fault} if self._fault else {}

    def after_train(self, runner: Runner) -> None:
        # Training may have stopped early, or had no epoch left.
        fault = _find_fault(runner) if self._fault is None else self._fault
        if fault:
            raise TrainingError(fault)


@torch.no_grad()
def _find_fault(runner: Runner) -> str:
    by_class = defaultdict(list)
    for dataset in inner_datasets(runner.train_dataloader.dataset):
        if isinstance(dataset, LabelledVideos):
            for address, label in zip(dataset.addresses, dataset.labels.tolist(), strict=True):
                by_class[label].append(address)
    if len(by_class) < 2:
        return ''
    # The classes take turns, so a sound classifier is done after two or three videos.
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_class.values())))
    pipeline = Compose(runner.cfg.test_pipeline)
    model = unwrap(runner.model)
    model.eval()
    answers = []
    for address in islice(in_turns, _MOST_VIDEOS):
        (sample,) = model.test_step(pseudo_collate([packed(pipeline, address)]))
        if not sample.error:
            answers.append(int(sample.pred_label))
        if len(set(answers)) > 1:
            return ''
    if not answers:
        return ''

    classes = runner.cfg.get('classes')
    name = classes[answers[0]] if classes else answers[0]
    return (
        f'The classifier says {name!r} for all {len(answers)} training videos that were tried. '
        f'In {runner.iter} steps it has not learnt to tell the classes apart: the steps were too '
        'few, or the learning rate too high. With few labels, use `mmvi2clr fit`. Otherwise raise '
        'train_cfg.max_epochs, or lower optim_wrapper.optimizer.lr.'
    )
