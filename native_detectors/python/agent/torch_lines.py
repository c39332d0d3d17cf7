"""The user's line and layer for the PyTorch operator that is running, and the forward ones in a backward pass."""

import re
import sys
import weakref
from collections.abc import Hashable
from types import CodeType, FrameType
from typing import Any

from .places import IMPORTING, Line, Places, line_of
from .torch_native import Native

torch: Any = sys.modules["torch"]

_MOST_STACKS = 1 << 18


class Lines:
    def __init__(self, places: Places, native: Native) -> None:
        self._places, self._native = places, native
        self._layers: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
        self._codes: dict[int, CodeType] = {}
        self._stacks = 0

    def keep(self, frame: FrameType | None) -> None:
        """The native watcher knows a stack by its addresses, so no other code may get them."""
        self._stacks += 1
        if not self._stacks % _MOST_STACKS:
            self._native.forget()
            self._codes.clear()
        while frame:
            self._codes[id(frame.f_code)] = frame.f_code
            frame = frame.f_back

    def current(self, frame: FrameType | None) -> Line | None:
        """None while a library is being imported."""
        node = torch._C._current_autograd_node()
        # A GPU's backward pass has its own thread. So on any device, only the frames inside the pass are looked at.
        caller = self._places.calling_frame(frame, "/torch/", "_engine_run_backward" if node else "")
        if caller and caller.f_code.co_filename.startswith(IMPORTING):
            return None
        if not node:
            return line_of(caller, self._layer(frame))
        if caller:
            return line_of(caller, self._layer(frame), None if torch.is_grad_enabled() else _forward_name(node.name()))
        forward = self._places.by_key.get(self._native.forward())
        return (forward.line if forward else Line())._replace(backward=_forward_name(node.name()))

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
            if path:  # Another layer may get its address.
                weakref.finalize(module, self._native.forget).atexit = False
        return self._layers[module]


def _module_call(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_code is not _MODULE_CALL:
        frame = frame.f_back
    return frame


def _forward_name(node: str) -> str:
    """`sqrt` for `SqrtBackward0`."""
    name = re.sub(r"^.*::|Backward\d*$", "", node)
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


_MODULE_CALL = torch.nn.Module.__call__.__code__
