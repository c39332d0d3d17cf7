"""The one rule for whose file a file is: the user's, or that of the system, a compiler, a library or Ciel.

    Ownership([job.folder]).is_own("/usr/include/c++/12/cmath")    # False

The innermost known folder around a file decides, so a project under /opt is still its user's. A file in no known folder
is the user's too, as `../common/grid.h` is, unless its path shows a toolchain or a Python package.

A copy of Eigen, Boost, Thrust, CUB or Kokkos is a library's wherever it stands. Any other code under a folder such as
`third_party` is *vendored*: it is read and searched as the user's is, but blame goes to its callers where it can, and
it is never patched.
"""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

_INSTALLED = ("/usr", "/opt", "/nix", "/lib", "/lib64", Path(__file__).parents[1])
_INSTALLED_ELSEWHERE = re.compile(
    r"/include/(c\+\+|cccl|crt|hip)/|/lib(64)?/(gcc|clang)/|/(cuda-[\d.]+|targets/\w+-linux|sysroot/usr)/include/"
    r"|/(site|dist)-packages/"
)
_SIGNS_OF_LIBRARY = (
    *("src/Core/Redux.h", "CXX11/Tensor"),
    *("config/workaround.hpp", "math/tools/config.hpp"),
    *("system/cuda/execution_policy.h", "block/block_reduce.cuh", "Kokkos_Core.hpp"),
)
"""Files by which the top folders of Eigen, Boost, Thrust, CUB and Kokkos are known."""
_VENDORED = re.compile(r"(?:^|/)(?:(?:third|3rd)[-_]?party|extern(?:als?)?|vendor(?:ed)?|_?deps|subprojects)/", re.I)


def is_vendored(name: str) -> bool:
    """For one of the user's files, by its name relative to the user's folder."""
    return bool(_VENDORED.search(name))


@functools.lru_cache(maxsize=4096)
def _is_library(folder: str) -> bool:
    return any(Path(folder, sign).is_file() for sign in _SIGNS_OF_LIBRARY)


class Ownership:
    """`homes` are the user's folders. `libraries` are folders of others, as `-isystem` names them."""

    def __init__(self, homes: Iterable[str | Path], libraries: Iterable[str | Path] = ()) -> None:
        self._is_home = {os.path.realpath(folder): False for folder in (*_INSTALLED, *libraries)}
        self._is_home |= {os.path.realpath(folder): True for folder in homes}

    def is_own(self, file: str | Path) -> bool:
        """The file need not exist. A relative path, as in a line table, is taken to start in the user's folder."""
        if not Path(file).is_absolute():
            return not _INSTALLED_ELSEWHERE.search(str(file))
        path = Path(os.path.realpath(file))
        for folder in map(str, (path, *path.parents[:-1])):
            if folder in self._is_home:
                return self._is_home[folder]
            if folder != str(path) and _is_library(folder):
                return False
        return not _INSTALLED_ELSEWHERE.search(str(path))
