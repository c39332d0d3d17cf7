"""Compiles Ciel's own C code, which ships as source, on first use, and keeps the result in the cache.

library = preloadable("traps", [folder / "traps.c"], ["-O2", "-ldl"], runner, cache)
"""

import functools
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from ciel.errors import BuildError, CielError
from ciel.toolchain.cache import Cache, digest
from ciel.toolchain.process import BUILD_TIMEOUT, Runner

_SHORT = 80
"""A socket's whole path must fit in 108 bytes."""


def host_compiler(names: tuple[str, ...] = ("cc", "gcc", "clang")) -> str:
    """The first of `names` that is on the PATH."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise CielError(f"Ciel needs one of {', '.join(names)} on the PATH for this; install one")


@functools.cache
def native_digest(folder: Path) -> str:
    """Covers every native file under `folder`, since they include each other."""
    return digest(
        *(path.read_bytes() for path in sorted(folder.rglob("*")) if path.suffix in (".c", ".cpp", ".h", ".S"))
    )


def build_native(
    name: str,
    sources: Sequence[Path],
    flags: Sequence[str],
    runner: Runner,
    cache: Cache,
    compiler: Path | None = None,
    env: Mapping[str, str] | None = None,
    slot: bool = True,
) -> Path:
    """A file called `name` in the scratch folder: an object, a library or an executable, as `flags` say.

    The sources share a folder, and include nothing of Ciel's from outside it. Raises `BuildError`.
    """
    compiler = compiler or Path(host_compiler())
    language = {".S": "assembler-with-cpp", ".cpp": "c++"}.get(sources[0].suffix, "c")
    command = [str(compiler), "-w", "-x", language, *map(str, sources), "-x", "none", *flags]
    versions = str(compiler.stat().st_mtime_ns), os.confstr("CS_GNU_LIBC_VERSION") or ""
    key = digest(*command, *versions, native_digest(sources[0].parent))
    output = runner.folder("native") / name

    def build() -> bytes:
        data = cache.get(key)
        if data is None:
            finished = runner.run([*command, "-o", output], env=env, timeout=BUILD_TIMEOUT, slot=slot)
            if not finished.ok:
                raise BuildError(f"{compiler} cannot compile Ciel's own {sources[0].name}", finished.errors)
            data = output.read_bytes()
            cache.put(key, data)
        return data

    output.write_bytes(runner.shared.get(key, build))
    output.chmod(0o755)
    return output


def preloadable(name: str, sources: Sequence[Path], flags: Sequence[str], runner: Runner, cache: Cache) -> Path:
    """A shared library, by a path that can stand in LD_PRELOAD."""
    output = build_native(f"{name}.so", sources, ["-shared", "-fPIC", *flags], runner, cache)
    return plain_name(output.parent) / output.name


def plain_name(folder: Path) -> Path:
    """A name for `folder` that is short, and free of what separates the entries of PATH and LD_PRELOAD."""
    if len(os.fsencode(folder)) <= _SHORT and not re.search(r"[\s:]", str(folder)):
        return folder
    return Path(f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_PATH)}")
