"""The user's line for each operator, and the key by which traps and launches refer to it."""

import ctypes
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from .layout import find_layout
from .operators import Operator

OURS = 1
"""The key while the agent itself computes. Nothing is recorded for it."""
_OF_OPERATOR = 6
IMPORTING = "<frozen importlib"
_GENERATED = ("<frozen ", "<shim>", "<eval_with_key>", "/torchinductor_")


class Line(NamedTuple):
    file: str | None = None
    line: int | None = None
    function: str | None = None
    module: str | None = None
    """The network's layer."""
    backward: str | None = None
    """The forward operation, if this is part of its backward pass. The line is then the forward one."""


class Site:
    """One operator at one line."""

    def __init__(self, key: int, operator: Operator, line: Line) -> None:
        self.key, self.operator, self.line = key, operator, line
        self.replays: dict[object, Any] = {}


class Places:
    def __init__(self, library: str, folder: Path, checks_products: bool) -> None:
        self._path, self.checks_products = folder / "places", checks_products
        self._sites: dict[tuple[str, str, Line], Site] = {}
        self.by_key: dict[int, Site] = {}
        self._own: dict[str, bool] = {}
        self._process = ""
        layout = find_layout()
        # The calls are too short to give up the interpreter's lock for.
        self._library = native = ctypes.PyDLL(library, os.RTLD_GLOBAL)
        marks = [f"{Path(os.__file__).parent}/", f"{Path(__file__).parents[1]}/", "/site-packages/", "/dist-packages/"]
        marks += [*_GENERATED, *filter(None, [os.environ.get("TORCHINDUCTOR_CACHE_DIR")])]
        marks += [] if sys.argv[:1] == ["-c"] else ["<string>"]
        arguments = (
            (ctypes.c_int64 * len(layout))(*layout),
            os.fsencode(self._path),
            (ctypes.c_char_p * (len(marks) + 1))(*map(_spelled, marks)),
        )
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(arguments))  # Traps can come after this module is gone.
        native.ciel_python_start(*arguments)
        native.ciel_python_is_own.restype = ctypes.c_bool
        self.enter = native.ciel_python_enter
        self.enter.restype, self.enter.argtypes = ctypes.c_uint64, [ctypes.c_uint64]
        self.intrusions = ctypes.c_uint64.in_dll(native, "ciel_python_intrusions")
        self.new_births = ctypes.c_uint64.in_dll(native, "ciel_python_births")
        # It waits for the device, so it gives the lock up.
        self.kernel_births = ctypes.CDLL(library).ciel_python_count_kernel_births
        self.kernel_births.restype = ctypes.c_uint64
        self.workers_launch = ctypes.c_bool.in_dll(native, "ciel_python_workers_launch")
        if connect := getattr(ctypes.pythonapi, "ciel_traps_connect", None):
            connect(native.ciel_python_caller, ctypes.byref(self.new_births))

    def begin(self, process: str) -> None:
        """Each process has sites of its own, so that one which is killed puts only those in doubt."""
        self._process = process
        self._sites.clear()

    def is_own(self, file: str) -> bool:
        if file not in self._own:
            self._own[file] = self._library.ciel_python_is_own(_spelled(file))
        return self._own[file]

    def own_line(self, frames: Iterable[tuple[str, int, str]]) -> Line | None:
        """The first of `frames` that is in a user's file."""
        return next((Line(*frame) for frame in frames if self.is_own(frame[0])), None)

    def calling_frame(self, frame: FrameType | None, framework: str, end: str = "") -> FrameType | None:
        """The innermost frame of the user's, or that of an import if it comes first. The search stops at a function
        called `end`. In an installed program, all of which is a library, it is the first outside `framework`."""
        outside = None
        while frame and frame.f_code.co_name != end:
            file = frame.f_code.co_filename
            if self.is_own(file) or file.startswith(IMPORTING):
                return frame
            if not outside and "-packages/" in file and framework not in file:
                outside = frame
            frame = frame.f_back
        return None if end else outside

    def site(self, operator: Operator, line: Line) -> Site:
        site = self._sites.get((operator.name, operator.activity, line))
        if not site:
            # An odd key tells the checks in kernels that the result shows all that they could.
            key = (
                int.from_bytes(os.urandom(8), "little") & ~7
                | _OF_OPERATOR
                | (operator.is_product and not self.checks_products)
            )
            site = self._sites[operator.name, operator.activity, line] = Site(key, operator, line)
            self.by_key[key] = site
            described = {"key": key, "operation": operator.name, "activity": operator.activity, **line._asdict()}
            with self._path.open("a") as file:
                file.write(json.dumps(described | {"process": self._process}) + "\n")
        return site


def line_of(frame: FrameType | None, module: str | None = None, backward: str | None = None) -> Line:
    if not frame:
        return Line(module=module, backward=backward)
    return Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, module, backward)


def _spelled(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()
