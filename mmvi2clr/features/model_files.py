"""A model's files, and what the cache remembers of them.

While the files stay as they are, commands find the model's rows without building it, and so
without the seconds that torch and OpenMMLab take to load.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr import __version__
from mmvi2clr.config.files import load_config
from mmvi2clr.features.user_code import user_code
from mmvi2clr.utils.cache import cache_folder, cache_write, mark_used
from mmvi2clr.utils.compat import require_opencv
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.hub_names import is_on_hub, name_and_revision
from mmvi2clr.utils.work_dir import checkpoint_file
from mmvi2clr.video.identity import cache_key

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Pretrained


class ModelFiles:
    """A work directory, a checkpoint, an export, a model's folder or `hf-hub:NAME`.

    Args:
        model: Its name.
        config: A config that imports the user's components, or that describes the checkpoint.
        opened: What `read_checkpoint` gave for it, if that has been called.
    """

    def __init__(
        self,
        model: str | Path,
        config: str | Path | None = None,
        opened: Mapping[str, Any] | None = None,
    ) -> None:
        self._model = checkpoint_file(model)
        self._config = config
        self._opened = opened
        self._is_plain_checkpoint = bool(opened) or (not config and os.path.isfile(self._model))
        self._identity = self._identify()
        if not (self._identity or opened or is_on_hub(str(model))):
            raise InputError(f'{model}: no such checkpoint file.')

    @cached_property
    def pretrained(self) -> 'Pretrained':
        require_opencv()
        from mmvi2clr.models.pretrained import Pretrained, load_pretrained

        if self._opened:
            pretrained = Pretrained.from_checkpoint(self._opened, self._model)
        else:
            pretrained = load_pretrained(self._model, self._config)
            self._require_unchanged()
        with suppress(OSError):  # a cache that cannot be written only costs time
            self._remember(pretrained)
        return pretrained

    def checkpoint(self) -> dict[str, Any]:
        """What `checkpoint_of` gives, without building the network."""
        from mmvi2clr.utils.checkpoint import KEY, read_checkpoint

        if 'pretrained' in vars(self):  # it is built already
            return checkpoint_of(self.pretrained)
        if self._opened:
            stored = self._opened
        elif self._is_plain_checkpoint:
            stored = read_checkpoint(self._model)
            self._require_unchanged()
        else:
            try:
                stored = read_checkpoint(self.place_for('copy', '.pth') or '')
            except InputError:  # the cache has lost it
                return checkpoint_of(self.pretrained)
        wanted = ('config', 'encoder', 'trained_on')
        ours = {name: value for name, value in stored.get(KEY, {}).items() if name in wanted}
        return {'state_dict': stored.get('state_dict', {}), KEY: ours}

    def place_for(self, what: object, suffix: str) -> Path | None:
        """A file in the cache, whose name changes with any file that makes the network."""
        try:
            files = json.loads(_in_cache(self._identity, '.json').read_bytes())
        except (OSError, ValueError):
            return None
        return _in_cache([self._identity, list(map(cache_key, files)), what], suffix)

    def _identify(self) -> list[Any]:
        files = cache_key(_local_path(str(self._model)))
        config = self._config and os.path.abspath(self._config)
        return [__version__, files, config] if files else []

    def _require_unchanged(self) -> None:
        """Rows of the earlier weights may have been used already."""
        now = self._identify()
        if self._identity and self._identity != now:
            raise InputError(f'{self._model}: has changed while it was in use. Try again.')
        self._identity = now  # it may have been downloaded meanwhile

    def _remember(self, pretrained: 'Pretrained') -> None:
        """Notes which other files make the network: its config's, and its components' source."""
        import torch

        from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, as_plain_data

        files = user_code(pretrained.model)[1]
        # Components that a program has defined or imported itself may be others the next time.
        if not self._identity or '' in files or (files and self._config is None):
            return
        if self._config is not None:
            config = load_config(self._config)
            if '{{$' in config.text:  # it reads the environment
                return
            # MMEngine's text of a config has the path of each of its files on a line.
            files += [line for line in config.text.splitlines() if line.startswith(os.sep)]
        with cache_write(_in_cache(self._identity, '.json')) as file:
            file.write(json.dumps(files).encode())

        # Only its own library can read a published model, so `fit` gets a plain copy.
        copy = self.place_for('copy', '.pth')
        if copy and not self._is_plain_checkpoint and not copy.exists():
            checkpoint = checkpoint_of(pretrained)
            checkpoint[KEY]['format_version'] = FORMAT_VERSION
            with cache_write(copy) as file:
                torch.save(as_plain_data(checkpoint), file)


def checkpoint_of(pretrained: 'Pretrained') -> dict[str, Any]:
    from mmvi2clr.utils.checkpoint import KEY

    checkpoint = pretrained.as_checkpoint()
    checkpoint[KEY]['trained_on'] = pretrained.trained_on
    return checkpoint


def _in_cache(key: object, suffix: str) -> Path:
    name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
    file = cache_folder('encoders', name + suffix)
    mark_used(file)
    return file


def _local_path(model: str) -> str:
    """The file or folder that holds the weights, or '' if they are not downloaded yet."""
    if not is_on_hub(model):
        return model
    from huggingface_hub import try_to_load_from_cache

    name, revision = name_and_revision(model)
    with suppress(ValueError):  # the loader says what is wrong with the name
        found = try_to_load_from_cache(name, 'config.json', revision=revision or None)
        return os.path.dirname(found) if isinstance(found, str) else ''
    return ''
