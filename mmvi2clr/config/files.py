"""Finding and reading configs."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr.utils.compat import require_opencv
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.migrate import FORMAT_VERSION, lift_config

if TYPE_CHECKING:
    from mmengine import Config

_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package, a checkout beside it.
SHIPPED = _PACKAGE / 'configs' if (_PACKAGE / 'configs').is_dir() else _PACKAGE.parent / 'configs'


def shipped_configs() -> dict[str, Path]:
    paths = sorted(SHIPPED.rglob('*.py'))
    return {path.stem: path for path in paths if path.parent.name != '_base_'}


def what_has_run() -> dict[str, str]:
    """For each shipped config, what the model index says has been done with it."""
    import yaml

    models = yaml.safe_load((SHIPPED / 'metafile.yml').read_bytes())['Models']
    listed = {model['Name']: model['Run'] for model in models}
    return {name: listed.get(name, 'only built in tests') for name in shipped_configs()}


def zoo_configs() -> dict[str, Path]:
    """The recognisers that the installed MMAction2 ships."""
    mmaction = find_spec('mmaction')
    folder = Path(str(mmaction and mmaction.origin)).parent / '.mim/configs/recognition'
    return {path.stem: path for path in sorted(folder.rglob('*.py'))}


def find_config(name: str | Path) -> Path:
    """A config file, or the config of that name that this package or MMAction2 ships."""
    if Path(name).is_file():
        return Path(name)
    stem = Path(name).stem if str(name).startswith('mmaction::') else str(name).removesuffix('.py')
    if shipped := shipped_configs().get(stem) or zoo_configs().get(stem):
        return shipped
    near = get_close_matches(Path(stem).name, [*shipped_configs(), *zoo_configs()], 1)
    hint = f' Did you mean {near[0]}?' if near else ''
    raise InputError(
        f'{name}: no such config file. `mmvi2clr configs` lists the shipped ones.{hint}'
    )


def load_config(name: str | Path) -> 'Config':
    """Reads a config with its bases, and imports the modules that it names.

    One that an earlier release saved is lifted to today's keys.
    """
    require_opencv()
    from mmengine import Config

    path = find_config(name)
    try:
        cfg = Config.fromfile(path)
    except (SyntaxError, NameError, ImportError, KeyError, TypeError, OSError) as error:
        raise InputError(f'{path}: {str(error.__cause__ or error).splitlines()[0]}') from error
    config = lift_config(cfg.to_dict())
    if isinstance(config.get('format_version'), int):  # `check_config` names any other value
        require_known_format(path, config['format_version'], FORMAT_VERSION)
    return Config(config, cfg_text=cfg.text, filename=cfg.filename)


def inner_datasets(dataset: Any) -> list[Any]:
    """The data sets, or their configs, inside wrappers such as `ClassBalancedDataset`."""
    inner = getattr(dataset, 'datasets', None) or getattr(dataset, 'dataset', None)
    if isinstance(dataset, Mapping):
        inner = dataset.get('datasets') or dataset.get('dataset')
    if inner is None:
        return [dataset]
    parts = inner if isinstance(inner, list | tuple) else [inner]
    return [each for part in parts for each in inner_datasets(part)]


def is_pretraining(config: Mapping[str, Any]) -> bool:
    return 'image_backbone' in config.get('model', {})
