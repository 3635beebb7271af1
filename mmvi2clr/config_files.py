"""Finding and reading configs."""

from pathlib import Path
from typing import Any

from mmvi2clr.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, a checkout beside it.
SHIPPED = _PACKAGE / 'configs' if (_PACKAGE / 'configs').is_dir() else _PACKAGE.parent / 'configs'


def shipped_configs() -> dict[str, Path]:
    paths = sorted(SHIPPED.rglob('*.py'))
    return {path.stem: path for path in paths if path.parent.name != '_base_'}


def find_config(name: str | Path) -> Path:
    """A config file, or the shipped config of that name."""
    if Path(name).is_file():
        return Path(name)
    shipped = shipped_configs().get(str(name).removesuffix('.py'))
    if shipped is None:
        raise InputError(f'{name}: no such config file. `mmvi2clr configs` lists the shipped ones.')
    return shipped


def load_config(name: str | Path) -> Any:
    """Reads a config with its bases, and imports the modules that it names."""
    import mmvi2clr.plugin  # noqa: F401, I001  First, since it explains a missing OpenCV.
    from mmengine import Config

    path = find_config(name)
    try:
        return Config.fromfile(path)
    except (SyntaxError, NameError, ImportError, KeyError, TypeError, OSError) as error:
        raise InputError(f'{path}: {str(error.__cause__ or error).splitlines()[0]}') from error
