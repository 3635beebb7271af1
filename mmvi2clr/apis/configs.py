"""The Python API of `mmvi2clr configs`."""

import shutil
from pathlib import Path

from mmvi2clr.config.files import SHIPPED, find_config, shipped_configs
from mmvi2clr.utils.errors import InputError


def configs(name: str | None = None, *, copy: str | Path | None = None) -> dict[str, Path]:
    """Finds the shipped configs, or copies them.

    Args:
        name: Finds this config alone. It may also be one of MMAction2's recognisers.
        copy: A new folder. All configs are copied there, for yours to inherit from.

    Returns:
        Each config's path by its name. With `copy`, these are the paths of the copies.
    """
    if name is not None:
        return {name: find_config(name).resolve()}
    # The pretraining configs lie at the top, and come first.
    found = dict(sorted(shipped_configs().items(), key=lambda item: len(item[1].parts)))
    if copy is None:
        return found
    if Path(copy).exists():
        raise InputError(f'{copy}: exists already. Name a new folder.')
    shutil.copytree(SHIPPED, copy, ignore=shutil.ignore_patterns('__*'))
    return {stem: Path(copy, path.relative_to(SHIPPED)) for stem, path in found.items()}
