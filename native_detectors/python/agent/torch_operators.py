"""Watches each of PyTorch's operators, just above its kernel.

The watcher is its kernel for a dispatch key that PyTorch reserves and leaves unused. A TorchDispatchMode would be
simpler, but PyTorch picks other formulas while one is active, as for the gradient of `prod`, and the bits change.
"""

import cmath
import ctypes
import functools
import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from .ledger import Call, Reading, kinds_of
from .operators import Operator
from .places import OURS, Line, Site
from .session import Session
from .torch_lines import Lines
from .torch_tensors import Reader, UnreadableError, inexact, memory_of

torch: Any = sys.modules["torch"]

_KEY_NAME = "Fake"
_KEY = torch._C._dispatch_key_parse(_KEY_NAME)
_OUR_KEY = torch._C.DispatchKeySet(_KEY)
_BELOW = torch._C._dispatch_keyset_full_after(_KEY)
_ALL = torch._C._dispatch_keyset_full() - _BELOW
_MODES = torch._C.DispatchKey.Python
OTHERS = _ALL - _OUR_KEY | torch._C.DispatchKeySet(_MODES)
"""What must not see the agent's own operators: autograd and the like, and the program's dispatch modes."""
_EVERYONE = OTHERS | _OUR_KEY
excluding = torch._C._ExcludeDispatchKeyGuard

_NAMESPACES = ("aten", "prims", "c10d", "_c10d_functional")
_UNDECLARED_VIEWS = ("aten::_unsafe_view", "aten::unsafe_split", "aten::unsafe_split_with_sizes", "aten::record_stream")
_OVERWRITING = ("copy_", "fill_", "zero_", "normal_", "uniform_", "bernoulli_", "random_", "exponential_")
_UNFILLED = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
_INVERSE_DEVIATION = {"layer_norm": 2, "batch_norm": 2, "group_norm": 2, "rms_norm": 1}
_HANDING_OUT = ("tolist", "numpy", "__repr__", "__reduce_ex__", "__dlpack__")
"""Methods by which a program gets at a tensor's values with no operator."""
_READ = Operator("_local_scalar_dense")


class Signature:
    """Which of an operator's arguments it reads and writes."""

    def __init__(self, qualified: str) -> None:
        namespace, _, rest = qualified.partition("::")
        packet, _, overload = rest.partition(".")
        self.op = op = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
        schema = op._schema
        name = schema.name.removeprefix("aten::")
        self.operator = Operator(name, is_elementwise=torch.Tag.pointwise in op.tags or name.startswith("_foreach_"))
        self.names = [argument.name for argument in schema.arguments]
        self.tensors = [index for index, item in enumerate(schema.arguments) if str(item.type) == "Tensor"]
        # Batch normalisation changes its statistics without saying so.
        is_forward = "backward" not in name
        self.written = [
            item.name
            for item in schema.arguments
            if (item.alias_info and item.alias_info.is_write) or (is_forward and item.name.startswith("running_"))
        ]
        self.unread = {item.name for item in schema.arguments if item.is_out}
        if name.replace("_foreach_", "") in _OVERWRITING or name.endswith("_like") or name.startswith("new_"):
            self.unread.add("self")
        self.has_beta = "beta" in self.names and "alpha" in self.names
        self.new = [index for index, item in enumerate(schema.returns) if not item.alias_info]
        self.is_unfilled = name in _UNFILLED
        self.saves_privately = is_forward and ("attention" in name or "ctc_loss" in name)
        self.deviation = next((at for end, at in _INVERSE_DEVIATION.items() if end in name and is_forward), None)
        self.is_idle = torch.Tag.inplace_view in op.tags
        # A collective writes later, in a stream of its own.
        self.is_opaque = "c10d" in namespace


class _Thread(threading.local):
    graph: Line | None = None
    """The line that called the compiled graph that is running."""
    replayed: Line | None = None
    """The line of the node that is being replayed."""
    is_paused = False


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session, self.reader, self.lines = session, Reader(session), Lines(session.places)
        self.thread = _Thread()
        self.captures: set[int] = set()
        """The CUDA graphs that are being captured. A wait for the device, in any thread, would spoil them."""
        self._signatures: dict[str, Signature] = {}

    def dispatch(self, name: str, keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        signature = self._signatures.get(name) or self._signatures.setdefault(name, Signature(name))
        if signature.operator.reads and args[0].is_cpu and not keys.has(_MODES):
            # Adam reads each parameter's count of steps so. To settle there would make it wait for the GPU.
            number = _run(signature, keys, args, kwargs)
            if cmath.isfinite(number):
                return number
        if signature.is_idle or not self.is_watching():
            self.session.places.intrusions.value += not signature.is_idle
            return _run(signature, keys, args, kwargs)
        named = dict(zip(signature.names, args, strict=False), **kwargs)
        begun = self.guarded(self._begin, signature, named, sys._getframe().f_back)
        enter = self.session.places.enter
        outer = enter(begun[0].key) if begun else 0
        try:
            with excluding(_OUR_KEY):
                result = _run(signature, keys, args, kwargs)
        finally:
            if begun:
                enter(outer)
        if begun and not self.thread.graph:
            self.guarded(self._end, signature, named, result, *begun)
        return result

    def is_watching(self) -> bool:
        """Not while torch.compile traces or tunes, nor in the capture of a CUDA graph, which would take in readings."""
        if not self.session.is_on or self.captures or self.thread.is_paused:
            return False
        try:
            is_tracing = torch._guards.CompileContext.try_get() or torch._guards.TracingContext.try_get()
            is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
            return not (is_tracing or is_capturing or torch._C._meta_in_tls_dispatch_include())
        except Exception as error:
            self.session.give_up(error)
            return False

    def guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Runs the agent's own work out of sight of autograd and the like. Gives None if that fails."""
        outer = self.session.places.enter(OURS)
        try:
            with excluding(_EVERYONE), torch._C.DisableTorchFunction():
                return function(*arguments)
        except UnreadableError:
            self.session.has_unread_operators = True
            self.session.places.intrusions.value += 1
        except Exception as error:
            self.session.give_up(error)
        finally:
            self.session.places.enter(outer)
        return None

    def hand_out(self, tensor: Any, frame: Any) -> None:
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and torch._C._has_storage(tensor):
            readings = self.reader.read(inexact([tensor]), are_new=False, afresh=True)
            if readings and (line := self.lines.current(frame)):
                self.session.add(Call(self.session.places.site(_READ, line), readings, (), time.monotonic_ns()))

    def _begin(self, signature: Signature, named: dict[str, Any], frame: Any) -> tuple[Site, list[Reading], int] | None:
        if self.thread.graph:
            # The graph answers for what it calls. Only attention is set apart, for the NaNs in its padding.
            is_apart = "attention" in signature.operator.name
            return (self.session.places.site(signature.operator, self.thread.graph), [], 0) if is_apart else None
        line = self.thread.replayed or self.lines.current(frame)
        if not line:
            return None
        if signature.is_opaque:
            self.session.places.intrusions.value += 1
            return None
        # As in BLAS, a `beta` of zero says that the addend may hold anything.
        unread = signature.unread | {"self"} if signature.has_beta and named.get("beta") == 0 else signature.unread
        operands = inexact([value for name, value in named.items() if name not in unread])
        readings = self.reader.read(operands, are_new=False, afresh=signature.operator.reads)
        return self.session.places.site(signature.operator, line), readings, time.monotonic_ns()

    def _end(
        self, signature: Signature, named: dict[str, Any], result: Any, site: Site, inputs: list[Reading], began: int
    ) -> None:
        results = result if isinstance(result, tuple) else (result,)
        new = [results[index] for index in signature.new]
        if signature.is_unfilled:
            for tensor in inexact(new):
                memory_of(tensor).unwritten = site
                memory_of(tensor).intrusions = self.session.places.intrusions.value
            return
        if signature.saves_privately:
            for tensor in inexact(new[1:]):
                memory_of(tensor).is_private = True
            del new[1:]
        tensors = inexact([*new, *(named.get(name) for name in signature.written)])
        if named.get("non_blocking") and tensors and tensors[0].is_cpu and torch.cuda.is_initialized():
            # The copy has not arrived, so it is read when it is first used.
            memory = memory_of(tensors.pop())
            memory.reading = memory.unwritten = None
        outputs = self.reader.read(tensors, are_new=True)
        literal = 0
        for value in named.values():
            if type(value) is float and not math.isfinite(value):
                literal |= kinds_of(value, value)
        if inputs or outputs:
            deviation = _reading_of(results, signature.deviation, tensors, outputs)
            is_replayed = self.thread.replayed is not None
            self.session.add(Call(site, inputs, outputs, began, literal, is_replayed, deviation))


def _reading_of(
    results: Sequence[Any], index: int | None, tensors: Sequence[Any], readings: Sequence[Reading]
) -> Reading | None:
    if index is None or index >= len(results):
        return None
    return next((item for tensor, item in zip(tensors, readings, strict=True) if tensor is results[index]), None)


def _run(signature: Signature, keys: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    for index in signature.tensors:
        if index < len(args) and isinstance(args[index], int | float | complex):
            # The 2 of `x * 2` arrives as a number, and only a call from the top makes a tensor of it again.
            with excluding(_ALL):
                return signature.op(*args, **kwargs)
    return signature.op.redispatch(keys & _BELOW, *args, **kwargs)


def hide_from_compiler(function: Callable[..., Any]) -> None:
    """torch.compile would otherwise trace it, when an eager operator runs inside a compiled function."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def attach(session: Session, module: Any) -> None:
    global watcher
    if torch._C._dispatch_has_backend_fallback(_KEY):
        raise RuntimeError(f"PyTorch {torch.__version__} has a use of its own for the dispatch key {_KEY_NAME}")
    watcher = Watcher(session)
    hide_from_compiler(Watcher.dispatch)
    session.ledger.fetchers.append(_fetch)
    _register(watcher)
    for name in _HANDING_OUT:
        setattr(torch.Tensor, name, _handing_out(getattr(torch.Tensor, name)))
    _pause_for_captures(torch.cuda.CUDAGraph)
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run_watched_thread(thread: threading.Thread) -> None:
        torch._C._dispatch_tls_set_dispatch_key_included(_KEY, True)
        run_thread(thread)

    threading.Thread._bootstrap_inner = run_watched_thread  # type: ignore[attr-defined]
    torch._C._dispatch_tls_set_dispatch_key_included(_KEY, True)


def _register(watcher: Watcher) -> None:
    """Any other operator passes by: a view, one that is made of others, or one that an extension adds later."""
    libraries = {name: torch._C._dispatch_library("IMPL", name, "") for name in ("_", *_NAMESPACES)}
    # An operator that runs while Python shuts down still needs them.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(libraries))
    libraries["_"].fallback(_KEY, torch.library.fallthrough_kernel, False)
    for name in torch._C._dispatch_get_all_op_names():
        namespace = name.partition("::")[0]
        if namespace not in _NAMESPACES or _is_composite(name):
            continue
        packet, _, overload = name.partition(".")
        schema = torch._C._get_schema(packet, overload)
        is_view = any(item.alias_info and not item.alias_info.is_write for item in schema.arguments)
        if not is_view and packet not in _UNDECLARED_VIEWS:
            libraries[namespace].impl(name, _KEY, functools.partial(watcher.dispatch, name), True)


def _pause_for_captures(graph_class: Any) -> None:
    begin, end = graph_class.capture_begin, graph_class.capture_end

    @functools.wraps(begin)
    def capture_begin(graph: Any, /, *args: Any, **kwargs: Any) -> None:
        with watcher.session.lock:
            begin(graph, *args, **kwargs)
            watcher.captures.add(id(graph))
            watcher.session.has_unread_operators = True

    @functools.wraps(end)
    def capture_end(graph: Any, /) -> None:
        try:
            end(graph)
        finally:
            watcher.captures.discard(id(graph))

    graph_class.capture_begin, graph_class.capture_end = capture_begin, capture_end


def _is_composite(name: str) -> bool:
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, name)
    return has_kernel("CompositeImplicitAutograd") and not any(map(has_kernel, ("CPU", "CUDA")))


def _fetch() -> None:
    with excluding(_EVERYONE), torch._C.DisableTorchFunction():
        watcher.reader.fetch()


def _handing_out(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def hand_out(tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        if watcher.is_watching() and not torch._C._dispatch_tls_is_dispatch_key_excluded(_KEY):
            watcher.guarded(watcher.hand_out, tensor, sys._getframe().f_back)
        with excluding(_OUR_KEY):
            return method(tensor, *args, **kwargs)

    hide_from_compiler(hand_out)
    return hand_out


watcher: Watcher
