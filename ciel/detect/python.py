"""The Python half of `ciel detect --binary`: the user's lines, and the tensors of PyTorch and JAX."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from ciel.detect.binary_lines import spelled
from ciel.errors import CielError
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import build_native, host_compiler, plain_name, preloadable
from ciel.toolchain.process import Runner
from ciel.toolchain.server import serving
from native_detectors import python
from native_detectors.python import report

_ERROR_SHOWN = 500


class PythonWatch:
    """Run any command with `variables` while `serving`, and then `read` what the Pythons in it found."""

    def __init__(
        self, folder: Path, runner: Runner, cache: Cache, env: Mapping[str, str], *, products: bool, tensors: bool
    ) -> None:
        """`products` asks for checks in the kernels of matrix products, and `tensors` for those of frameworks."""
        self._folder, self._shared = folder, plain_name(runner.folder("python"))
        self._runner, self._cache = runner, cache
        startup = python.install(plain_name(runner.folder("agent")))
        search_path = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        self.variables = {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(startup), search_path))),
            python.FOLDER_VARIABLE: str(self._shared),
            python.LIBRARY_VARIABLE: str(
                preloadable("ciel-python", [python.SOURCE], python.COMPILE_FLAGS, runner, cache)
            ),
            python.PRODUCTS_VARIABLE: "1" if products else "",
            python.TENSORS_VARIABLE: "1" if tensors else "",
        }

    def serving(self) -> AbstractContextManager[None]:
        return serving(self._shared, self._torch_watcher, self._runner)

    def _torch_watcher(self, request: bytes) -> bytes:
        sources = [python.TORCH_SOURCE]
        try:
            flags, compiler = python.torch_flags(request), Path(host_compiler(("c++", "g++", "clang++")))
            # The program holds a slot while it waits.
            library = build_native("ciel-torch.so", sources, flags, self._runner, self._cache, compiler, slot=False)
        except (CielError, OSError, ValueError) as error:
            return python.torch_reply(" ".join(str(error).split())[:_ERROR_SHOWN])
        return python.torch_reply(library)

    def read(self) -> report.Tensors:
        return report.read(self._shared, lambda file: spelled(self._folder / file, self._folder))
