"""Errors that the command line reports in one line, without a traceback."""


class InputError(ValueError):
    """Something the user supplied is wrong. The message names it, the cause and the remedy."""


class TrainingError(RuntimeError):
    """A run cannot usefully go on. The message gives the cause."""


def require_known_format(path: object, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(f'{path}: has format version {version}. Upgrade mmvi2clr to read it.')
