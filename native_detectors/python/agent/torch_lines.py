"""The user's line and layer for the PyTorch operator that is running, and the forward ones in a backward pass."""

import re
import sys
import threading
import weakref
from collections.abc import Hashable
from types import FrameType
from typing import Any

from .places import IMPORTING, Line, Places, line_of

torch: Any = sys.modules["torch"]

_REMEMBERED = 1 << 18
"""The lines of at least so many of autograd's latest nodes are kept."""


class Lines:
    def __init__(self, places: Places) -> None:
        self._places, self._thread = places, threading.local()
        self._forward: dict[int, Line | None] = {}
        """By the number of a node. Each thread counts its own, so None stands for a number that two have used."""
        self._older: dict[int, Line | None] = {}
        self._latest = Line()
        self._layers: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()

    def current(self, frame: FrameType | None) -> Line | None:
        """None while a library is being imported."""
        node = torch._C._current_autograd_node()
        # A GPU's backward pass has its own thread. So on any device, only the frames inside the pass are looked at.
        caller = self._places.calling_frame(frame, "/torch/", "_engine_run_backward" if node else "")
        if caller and caller.f_code.co_filename.startswith(IMPORTING):
            return None
        if not node:
            self._latest = line = line_of(caller, self._layer(frame))
        elif caller:
            line = line_of(caller, self._layer(frame), None if torch.is_grad_enabled() else _forward_name(node.name()))
        else:
            # An operation on a view is wrapped in a node that is made just after its own.
            number = node._sequence_nr() - node.name().endswith("CopySlices")
            forward = self._forward.get(number) or self._older.get(number) or self._latest
            line = forward._replace(backward=_forward_name(node.name()))
        self._remember(line)
        return line

    def _remember(self, line: Line) -> None:
        """Autograd makes an operator's node before the operator runs."""
        number = torch.autograd._get_sequence_nr() - 1
        if number != getattr(self._thread, "number", -1):
            self._thread.number = number
            self._forward[number] = line if self._forward.get(number, line) == line else None
            if len(self._forward) > _REMEMBERED:
                self._older, self._forward = self._forward, {}

    def _layer(self, frame: FrameType | None) -> str | None:
        frame = _module_call(frame)
        if not frame:
            return None
        module = frame.f_locals["self"]
        if not isinstance(module, Hashable):
            return type(module).__name__
        if module not in self._layers:
            path = ""
            while frame := _module_call(frame.f_back):
                path = next((name for name, item in frame.f_locals["self"].named_modules() if item is module), path)
            self._layers[module] = f"{path} ({type(module).__name__})" if path else type(module).__name__
        return self._layers[module]


def _module_call(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_code is not _MODULE_CALL:
        frame = frame.f_back
    return frame


def _forward_name(node: str) -> str:
    """`sqrt` for `SqrtBackward0`."""
    name = re.sub(r"^.*::|Backward\d*$", "", node)
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


_MODULE_CALL = torch.nn.Module._call_impl.__code__
