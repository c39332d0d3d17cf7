"""Finds the user's line in a Python program, and follows NaNs and infinities through its tensors.

Compile `SOURCE` with `COMPILE_FLAGS`, and run the program with the result of `install` first in PYTHONPATH, the library
in `LIBRARY_VARIABLE` and an empty folder in `FOLDER_VARIABLE`. Every Python that starts then loads `agent`, and
`report.read` gives what they wrote. One that imports PyTorch first sends a request to the socket in that folder, and
waits for `TORCH_SOURCE`, compiled with the request's `torch_flags`.
"""

import json
import shutil
from pathlib import Path

SOURCE = Path(__file__).with_name("native") / "frames.c"
COMPILE_FLAGS = ("-std=gnu11", "-O1", "-fno-strict-aliasing")
TORCH_SOURCE = SOURCE.with_name("pytorch") / "watcher.cpp"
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
    shutil.copy(TORCH_SOURCE.with_name("ends.h"), folder / "agent")
    return folder / "startup"


def torch_flags(request: bytes) -> list[str]:
    """They differ between any two builds of PyTorch."""
    fields = json.loads(request)
    include, libraries = Path(fields["folder"], "include"), Path(fields["folder"], "lib")
    return [
        *(
            "-std=c++2a",
            "-O1",
            "-shared",
            "-fPIC",
            "-fvisibility=hidden",
            f"-D_GLIBCXX_USE_CXX11_ABI={fields['abi']:d}",
        ),
        f"-DCIEL_TORCH={(libraries / 'libtorch_cpu.so').stat().st_mtime_ns}",
        *("-I", str(include), "-L", str(libraries), "-ltorch_cpu", "-lc10", "-ldl"),
    ]


def torch_reply(outcome: Path | str) -> bytes:
    """The library, or why there is none."""
    return json.dumps({"library" if isinstance(outcome, Path) else "error": str(outcome)}).encode()
