"""A reader for each annotation tool or data set. To add one, add a module with these names.

NAME                  the tool's, for messages
recognises(file)      whether a `ListFile` has the tool's signature
read(file)            yields its `Annotation`s
FILE_FOR_EACH_CLASS   optional: True if several files are one list
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from mmvi2clr.lists.list_file import ListFile


def format_of(file: ListFile) -> ModuleType | None:
    modules = (import_module(f'{__name__}.{each.name}') for each in pkgutil.iter_modules(__path__))
    return next((module for module in modules if module.recognises(file)), None)
