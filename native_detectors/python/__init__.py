"""Finds the user's line in a Python program, and follows NaNs and infinities through its tensors.

Compile `SOURCE` with `COMPILE_FLAGS`, and run the program with the result of `install` first in PYTHONPATH, the library
in `LIBRARY_VARIABLE` and an empty folder in `FOLDER_VARIABLE`. Every Python that starts then loads `agent`, and
`report.read` gives what they wrote.
"""

import shutil
from pathlib import Path

SOURCE = Path(__file__).with_name("native") / "frames.c"
COMPILE_FLAGS = ("-std=gnu11", "-O1", "-fno-strict-aliasing")
LIBRARY_VARIABLE = "CIEL_PYTHON_LIBRARY"
FOLDER_VARIABLE = "CIEL_PYTHON_FOLDER"
PRODUCTS_VARIABLE = "CIEL_PYTHON_PRODUCTS"
"""If it is not empty, the kernels of matrix products get checks too, although their results tell all."""
TENSORS_VARIABLE = "CIEL_PYTHON_TENSORS"
"""If it is empty, only lines are found, and no framework is touched."""


def install(folder: Path) -> Path:
    """Copies the agent into `folder`, since each Python writes its compiled files beside what it imports."""
    for name in ("startup", "agent"):
        shutil.copytree(Path(__file__).with_name(name), folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        (folder / name).chmod(0o700)
    return folder / "startup"
