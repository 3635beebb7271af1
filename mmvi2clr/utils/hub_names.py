"""How a published model is named. It imports no torch, since commands on cached rows need it."""

from pathlib import Path

PREFIX = 'hf-hub:'


def is_on_hub(weights: str) -> bool:
    return weights.startswith(PREFIX)


def is_published(weights: str) -> bool:
    return is_on_hub(weights) or Path(weights, 'config.json').is_file()


def name_and_revision(weights: str) -> tuple[str, str]:
    """Of `hf-hub:NAME@REVISION`. The revision is '' if none is given."""
    name, _, revision = weights.removeprefix(PREFIX).partition('@')
    return name, revision
