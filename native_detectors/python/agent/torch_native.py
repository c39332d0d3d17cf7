"""The agent's side of native/pytorch/watcher.cpp, which Ciel compiles for the PyTorch that the program has."""

import ctypes
import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

torch: Any = sys.modules["torch"]

_LIBRARIES = Path(torch.__file__).with_name("lib")


class Signature(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("unread", "written", "made")),
        *((name, ctypes.c_int32) for name in ("beta", "non_blocking", "deviation")),
        *((name, ctypes.c_bool) for name in ("is_idle", "is_opaque", "is_unfilled", "is_wanted", "is_product")),
        *((name, ctypes.c_bool) for name in ("reads", "saves_privately", "passes_to_integers")),
    )


class Label(ctypes.Structure):
    _fields_ = (("number", ctypes.c_uint64), ("is_private", ctypes.c_bool))


class Agent(ctypes.Structure):
    _fields_ = (
        ("watcher", ctypes.py_object),
        ("module_call", ctypes.py_object),
        ("is_paused", ctypes.c_bool),
        ("has_unread_operators", ctypes.c_bool),
        ("has_failed", ctypes.c_bool),
    )


class Native:
    """Each function gives up the interpreter's lock, since a thread inside an operator may be waiting for it."""

    def __init__(self, folder: Path, watcher: object) -> None:
        library = ctypes.CDLL(_built(folder))

        def bound(name: str, result: Any, *arguments: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *arguments)((f"ciel_torch_{name}", library))

        address, text, flag, key = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_bool, ctypes.c_uint64
        self._start = bound("start", None, address, text, text)
        self.watch = bound("watch", flag, text)
        self.forget = bound("forget", None)
        self.remember = bound("remember", None, key)
        self.forward = bound("forward", key)
        self.enter = bound("enter", None, key, flag)
        self.label = bound("label", flag, address, address)
        self.read = bound("read", flag, address, ctypes.c_size_t, flag, flag)
        self.fetch = bound("fetch", text)
        self.agent = Agent(watcher, torch.nn.Module.__call__.__code__)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # An operator can run while Python shuts down.
        self._kernel = Path(__file__).with_name("ends.h").read_bytes()
        self.start()

    def start(self) -> None:
        self._start(ctypes.addressof(self.agent), os.fsencode(_LIBRARIES), self._kernel)


def _built(folder: Path) -> str:
    request = {"folder": str(_LIBRARIES.parent), "abi": torch.compiled_with_cxx11_abi()}
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(None)
        channel.connect(str(folder / "socket"))
        channel.sendall(json.dumps(request).encode())
        channel.shutdown(socket.SHUT_WR)
        with channel.makefile("rb") as stream:
            reply: dict[str, str] = json.load(stream)
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply["library"]
