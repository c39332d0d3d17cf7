"""Checks inside the machine code of NVIDIA kernels.

Compile `SOURCE` with `COMPILE_FLAGS` and `LINK_FLAGS`, and run the program with the library in `INJECTION_VARIABLE`
and a folder in `FOLDER_VARIABLE`. The library asks for each kernel at the socket in that folder, as `exchange`
describes; `patch.patch` makes the copy, and `report.interpret` turns the counts into events.
"""

from pathlib import Path

SOURCE = Path(__file__).with_name("native") / "inject.c"
COMPILE_FLAGS = ("-std=gnu11", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing")
# The driver may close the library before the handler that it leaves for the exit has run.
LINK_FLAGS = ("-Wl,-z,nodelete", "-ldl", "-lpthread")
INJECTION_VARIABLE = "CUDA_INJECTION64_PATH"
FOLDER_VARIABLE = "CIEL_GPU_FOLDER"
CUPTI_VARIABLE = "CIEL_GPU_CUPTI"
"""The files to try for CUPTI, one a line."""
SAMPLE_VARIABLE = "CIEL_GPU_SAMPLE"


class RefusalError(Exception):
    """A kernel must run untouched. The text says why, and can follow 'because'."""
