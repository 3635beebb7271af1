"""Errors that the command line reports in one line, without a traceback."""


class InputError(ValueError):
    """Something the user supplied is wrong. The message names it, the cause and the remedy."""


class TrainingError(RuntimeError):
    """A run cannot usefully go on. The message gives the cause."""
