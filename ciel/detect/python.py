"""The Python half of `ciel detect --binary`: the user's lines, and the tensors of PyTorch and JAX."""

import os
from collections.abc import Mapping
from pathlib import Path

from ciel.detect.binary_lines import spelled
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import plain_name, preloadable
from ciel.toolchain.process import Runner
from native_detectors import python
from native_detectors.python import report


class PythonWatch:
    """Run any command with `variables`, and then `read` what the Pythons in it found."""

    def __init__(
        self, folder: Path, runner: Runner, cache: Cache, env: Mapping[str, str], *, products: bool, tensors: bool
    ) -> None:
        """`products` asks for checks in the kernels of matrix products, and `tensors` for those of frameworks."""
        self._folder, self._shared = folder, runner.folder("python")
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

    def read(self) -> report.Tensors:
        return report.read(self._shared, lambda file: spelled(self._folder / file, self._folder))
