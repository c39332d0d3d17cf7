"""The small shared library that Ciel loads into a project's builds and runs."""

from pathlib import Path

from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import preloadable
from ciel.toolchain.process import Runner

_NATIVE = Path(__file__).with_name("native")


def interceptor(runner: Runner, cache: Cache) -> Path:
    """Hands each call of a compiler to Ciel."""
    return preloadable("intercept", [_NATIVE / "intercept.c"], [], runner, cache)
