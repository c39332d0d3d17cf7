"""Finds the user's line in a Python program, and follows NaNs and infinities through its tensors.

Compile `SOURCE` with `COMPILE_FLAGS`, and run the program with `STARTUP` first in PYTHONPATH, the library in
`LIBRARY_VARIABLE` and an empty folder in `FOLDER_VARIABLE`. Every Python that starts then loads `agent`, and
`report.read` gives what they wrote.
"""

from pathlib import Path

SOURCE = Path(__file__).with_name("native") / "frames.c"
COMPILE_FLAGS = ("-std=gnu11", "-O1", "-fno-strict-aliasing")
STARTUP = Path(__file__).with_name("startup")
LIBRARY_VARIABLE = "CIEL_PYTHON_LIBRARY"
FOLDER_VARIABLE = "CIEL_PYTHON_FOLDER"
PRODUCTS_VARIABLE = "CIEL_PYTHON_PRODUCTS"
"""If it is not empty, the kernels of matrix products get checks too, although their results tell all."""
