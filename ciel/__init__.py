"""Find the expression that makes a program's answer change between two compiler configurations.

The names in `__all__` are the public interface. Every submodule is private.
"""

import importlib

from ciel.version import __version__ as __version__

TYPE_CHECKING = False  # importing `typing` would slow `ciel --help`
if TYPE_CHECKING:
    from ciel.api import compare, digits, isolate
    from ciel.errors import CielError
    from ciel.result import Culprit, Digits, Result

__all__ = ["CielError", "Culprit", "Digits", "Result", "compare", "digits", "isolate"]

_HOMES = {
    "CielError": "errors",
    "Culprit": "result",
    "Digits": "result",
    "Result": "result",
    "digits": "api",
    "compare": "api",
    "isolate": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ciel' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ciel.{_HOMES[name]}"), name)
