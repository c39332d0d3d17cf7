"""Attaches the native watcher to PyTorch, and answers its questions."""

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from .ledger import Call
from .operators import Operator
from .places import OURS, Line
from .session import Session
from .torch_lines import Lines
from .torch_native import Native, Signature
from .torch_signatures import described, watched_names
from .torch_tensors import Reader, UnreadableError

torch: Any = sys.modules["torch"]

_KEY_NAME = "Fake"
_KEY = torch._C._dispatch_key_parse(_KEY_NAME)
_OUR_KEY = torch._C.DispatchKeySet(_KEY)
_ALL = torch._C._dispatch_keyset_full() - torch._C._dispatch_keyset_full_after(_KEY)
OTHERS = _ALL - _OUR_KEY | torch._C.DispatchKeySet(torch._C.DispatchKey.Python)
"""What must not see the agent's own operators: autograd and the like, and the program's dispatch modes."""
_EVERYONE = OTHERS | _OUR_KEY
_excluding = torch._C._ExcludeDispatchKeyGuard

_HANDING_OUT = ("tolist", "numpy", "__repr__", "__reduce_ex__", "__dlpack__")
"""Methods by which a program gets at a tensor's values with no operator."""
_READ = Operator("_local_scalar_dense")


class _Thread(threading.local):
    replayed: Line | None = None
    """The line of the node that is being replayed."""


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session, self.native, self.thread = session, Native(session.folder, self), _Thread()
        self.reader, self.lines = Reader(session, self.native), Lines(session.places, self.native)
        self._captures: set[int] = set()
        """The CUDA graphs that are being captured. A wait for the device, in any thread, would spoil them."""
        self._operators: dict[str, Operator] = {}

    def describe(self, name: str, address: int) -> bool:
        return bool(self.guarded(self._describe, name, Signature.from_address(address)))

    def place(self, name: str) -> int:
        return self.guarded(self._place, name, sys._getframe().f_back) or 0

    def settle(self) -> int:
        self.guarded(self.session.settle)
        return 0

    def is_watching(self) -> bool:
        """Not while torch.compile traces or tunes, nor in the capture of a CUDA graph, which would take in readings."""
        return not self.native.agent.is_paused and self.guarded(_is_compiling) is False

    def guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Runs the agent's own work out of sight of autograd and the like. Gives None if that fails."""
        outer = self.session.places.enter(OURS)
        try:
            with _excluding(_EVERYONE), torch._C.DisableTorchFunction():
                return function(*arguments)
        except UnreadableError:
            pass
        except Exception as error:
            self.session.give_up(error)
        finally:
            self.session.places.enter(outer)
        return None

    def hand_out(self, tensor: Any, frame: FrameType | None) -> None:
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and torch._C._has_storage(tensor)
        if is_plain and self.reader.label(tensor) and (line := self.lines.current(frame)):
            readings = self.reader.read([tensor], are_new=False, afresh=True)
            self.session.settle()
            self.session.add(Call(self.session.places.site(_READ, line), readings, (), time.monotonic_ns()))

    def note_capture(self, graph: object, has_begun: bool) -> None:
        with self.session.lock:
            if has_begun and not self.native.agent.is_paused:
                self.native.agent.is_paused = self.session.has_unread_operators = True
                self.settle()
            (self._captures.add if has_begun else self._captures.discard)(id(graph))
            self.update_pause()

    def update_pause(self) -> None:
        self.native.agent.is_paused = bool(self._captures) or not self.session.is_on

    def restart(self) -> None:
        """In the child of a fork."""
        self.native.start()
        self.reader = Reader(self.session, self.native)

    def _describe(self, name: str, signature: Signature) -> bool:
        operator = self._operators[name] = described(name, signature)
        signature.is_product = operator.is_product and not self.session.places.checks_products
        return True

    def _place(self, name: str, frame: FrameType | None) -> int:
        self.lines.keep(frame)
        if _is_compiling():
            return OURS
        if not (line := self.thread.replayed or self.lines.current(frame)):
            return 0
        self.session.expect_calls()
        return self.session.places.site(self._operators[name], line).key


def _is_compiling() -> bool:
    return bool(torch._guards.CompileContext.try_get() or torch._guards.TracingContext.try_get())


def hide_from_compiler(function: Callable[..., Any]) -> None:
    """torch.compile would otherwise trace it, when an eager operator runs inside a compiled function."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def attach(session: Session, module: Any) -> None:
    global watcher
    if torch._C._dispatch_has_backend_fallback(_KEY):
        raise RuntimeError(f"PyTorch {torch.__version__} has a use of its own for the dispatch key {_KEY_NAME}")
    for method in (Watcher.describe, Watcher.place, Watcher.settle):
        hide_from_compiler(method)
    watcher = Watcher(session)
    session.ledger.fetchers.append(lambda: watcher.reader.fetch())
    session.when_off.append(watcher.update_pause)
    os.register_at_fork(after_in_child=watcher.restart)
    _register()
    for name in _HANDING_OUT:
        setattr(torch.Tensor, name, _handing_out(getattr(torch.Tensor, name)))
    _pause_for_captures(torch.cuda.CUDAGraph)
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run_watched_thread(thread: threading.Thread) -> None:
        torch._C._dispatch_tls_set_dispatch_key_included(_KEY, True)
        run_thread(thread)

    threading.Thread._bootstrap_inner = run_watched_thread  # type: ignore[attr-defined]
    torch._C._dispatch_tls_set_dispatch_key_included(_KEY, True)


def _register() -> None:
    library = torch._C._dispatch_library("IMPL", "_", "")
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))  # An operator that runs while Python shuts down needs it.
    library.fallback(_KEY, torch.library.fallthrough_kernel, False)
    # Operators such as `cond` are dispatched in Python, which knows nothing of that fallback.
    keys_of = torch._ops.key_extractor
    torch._ops.key_extractor = lambda *arguments: keys_of(*arguments) - _OUR_KEY
    for name in watched_names():
        if not watcher.native.watch(name.encode()):
            raise RuntimeError(f"{name} cannot be watched")


def _pause_for_captures(graph_class: Any) -> None:
    begin, end = graph_class.capture_begin, graph_class.capture_end

    @functools.wraps(begin)
    def capture_begin(graph: Any, /, *args: Any, **kwargs: Any) -> None:
        watcher.note_capture(graph, True)
        try:
            begin(graph, *args, **kwargs)
        except BaseException:
            watcher.note_capture(graph, False)
            raise

    @functools.wraps(end)
    def capture_end(graph: Any, /) -> None:
        try:
            end(graph)
        finally:
            watcher.note_capture(graph, False)

    graph_class.capture_begin, graph_class.capture_end = capture_begin, capture_end


def _handing_out(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def hand_out(tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not torch._C._dispatch_tls_is_dispatch_key_excluded(_KEY) and watcher.is_watching():
            watcher.guarded(watcher.hand_out, tensor, sys._getframe().f_back)
        outer = watcher.session.places.enter(OURS)  # What it computes, as to print, is not the program's work.
        try:
            with _excluding(_OUR_KEY):
                return method(tensor, *args, **kwargs)
        finally:
            watcher.session.places.enter(outer)

    hide_from_compiler(hand_out)
    return hand_out


watcher: Watcher
