"""Watches the graphs of torch.compile, whose fused kernels call no operator and belong to many lines at once."""

import copy
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from . import torch_operators
from .ledger import Call, Reading
from .operators import Operator
from .places import Line
from .session import Session
from .torch_operators import OTHERS, hide_from_compiler
from .torch_tensors import inexact, memory_of

torch: Any = sys.modules["torch"]

_GRAPH = Operator("a compiled graph", is_graph=True)
_FRAME = re.compile(r'File "(.*)", line (\d+), in (.*)')
_PURE = ("aten", "prims")
_PURE_PYTHON = ("_operator", "math", "torch")


class Graph:
    """Stands in for the function that Inductor made of `graph`."""

    def __init__(self, module: Any, graph: Any, compiled: Callable[[list[Any]], Any], is_backward: bool) -> None:
        self._module, self._graph, self._compiled, self._is_backward = module, graph, compiled, is_backward
        self._watcher = torch_operators.watcher
        inputs = [node for node in graph.nodes if node.op == "placeholder"]
        calls = [node for node in graph.nodes if node.op.startswith("call")]
        written = {node.args[0] for node in calls if node.target is torch.ops.aten.copy_.default}
        self._written = [index for index, node in enumerate(inputs) if node in written]
        self._can_replay = written <= set(inputs) and all(_is_pure(node.target) for node in calls)

    def __call__(self, inputs: list[Any]) -> Any:
        watcher, given = self._watcher, list(inputs)
        begun = watcher.is_watching() and watcher.guarded(self._begin, given, sys._getframe().f_back)
        if not begun:
            return self._compiled(inputs)
        places = watcher.session.places
        births, outer = places.new_births.value, places.enter(begun[0].site.key)
        watcher.thread.graph = begun[0].site.line
        try:
            results = self._compiled(inputs)
        finally:
            watcher.thread.graph = None
            places.enter(outer)
        watcher.guarded(self._end, given, results, births, *begun)
        return results

    def _begin(self, given: list[Any], frame: Any) -> tuple[Call, dict[int, Any]] | None:
        watcher, places = self._watcher, self._watcher.session.places
        if not (line := watcher.lines.current(frame)):
            return None
        readings = watcher.reader.read(inexact(given), are_new=False)
        before = {index: given[index].clone() for index in self._written if self._can_replay}
        return Call(places.site(_GRAPH, line), readings, (), time.monotonic_ns()), before

    def _end(self, given: list[Any], results: Sequence[Any], births: int, call: Call, before: dict[int, Any]) -> None:
        values = [*results, *(given[index] for index in self._written)]
        # A graph also returns operands that the backward pass needs, and those it has not written.
        unchanged = {id(reading.memory) for reading in call.inputs}
        unchanged -= {id(memory_of(given[index])) for index in self._written}
        chosen = [at for at, value in enumerate(values) if inexact([value]) and id(memory_of(value)) not in unchanged]
        outputs = self._watcher.reader.read([values[at] for at in chosen], are_new=True)

        def replay() -> list[Reading | None] | None:
            if not self._can_replay:
                return None
            for index, earlier in before.items():
                memory_of(earlier).cargo = memory_of(given[index]).cargo
            inputs = [before.get(index, value) for index, value in enumerate(given)]
            twins = [*self._replay(inputs, call.site.line), *before.values()]
            return [self._twin(twins[at], real) for at, real in zip(chosen, outputs, strict=True)]

        self._watcher.session.add_graph(call._replace(outputs=outputs), self, replay, births)

    def _twin(self, tensor: Any, real: Reading) -> Reading | None:
        if memory_of(tensor).is_private:
            real.memory.is_private, real.kinds = True, 0
            return None
        return self._watcher.reader.read([tensor], are_new=False)[0]

    def _replay(self, inputs: Sequence[Any], outer: Line) -> Sequence[Any]:
        thread, line_of = self._watcher.thread, self._line_of
        interpreter = torch.fx.Interpreter(self._module, graph=self._graph)
        run_node = interpreter.run_node

        def run_at_its_line(node: Any) -> Any:
            thread.replayed = line_of(node) or outer
            return run_node(node)

        interpreter.run_node = run_at_its_line
        devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        included = torch._C._dispatch_tls_local_include_set()
        try:
            with torch.random.fork_rng(devices), torch._C._ForceDispatchKeyGuard(included, OTHERS):
                results: Sequence[Any] = interpreter.run(*inputs, enable_io_processing=False)
        finally:
            thread.replayed = None
        return results

    def _line_of(self, node: Any) -> Line | None:
        meta = node.meta
        frames = [(file, int(line), name) for file, line, name in _FRAME.findall(meta.get("stack_trace") or "")]
        if not (line := self._watcher.session.places.own_line(reversed(frames))):
            return None
        if layers := meta.get("nn_module_stack") or meta.get("fwd_nn_module_stack"):
            path, kind = list(layers.values())[-1]
            path = re.sub(r"^L\['\w+'\]\.?", "", path)
            name = getattr(kind, "__name__", str(kind).rpartition(".")[2])
            line = line._replace(module=f"{path} ({name})" if path else name)
        if self._is_backward and meta.get("partitioner_tag") != "is_forward":
            _, forward = (meta.get("fwd_source_fn_stack") or [("", _GRAPH.name)])[-1]
            line = line._replace(backward=getattr(forward, "__name__", str(forward)))
        return line


def _or_none(session: Session, make: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return make(*arguments)
    except Exception as error:
        session.give_up(error)
        return None


def _is_pure(target: Any) -> bool:
    """A collective or a user's operator may have effects, which must not happen twice."""
    if isinstance(target, torch._ops.OpOverload) and target._schema.is_mutable:
        return target is torch.ops.aten.copy_.default
    if isinstance(target, torch._ops.OperatorBase):
        return getattr(target, "namespace", None) in _PURE and not getattr(target, "__name__", "").startswith("_print")
    return getattr(target, "__module__", None) in _PURE_PYTHON


def _unwatched(compiled: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    """For mode="reduce-overhead", which raises an error if its pool of memory holds a tensor that it does not know,
    such as a reading. The checks in kernels answer for it."""
    watcher = torch_operators.watcher

    def run(inputs: list[Any]) -> Any:
        outer, watcher.thread.is_paused = watcher.thread.is_paused, True
        try:
            return compiled(inputs)
        finally:
            watcher.thread.is_paused = outer
            watcher.session.has_unread_operators = True
            watcher.session.places.intrusions.value += 1

    hide_from_compiler(run)
    return run


def attach(session: Session, module: Any) -> None:
    if not session.is_on:
        return
    config = sys.modules["torch._functorch.config"]
    # A hit in that cache would skip the graph, and a donated buffer is overwritten before a replay could read it.
    config.enable_autograd_cache = config.donated_buffer = False  # type: ignore[attr-defined]
    compile_graph = module._compile_fx_inner
    hide_from_compiler(Graph.__call__)

    def compile_and_watch(graph_module: Any, *args: Any, **kwargs: Any) -> Any:
        # The compiler changes both.
        graph, has_pool = _or_none(session, copy.deepcopy, graph_module.graph), bool(kwargs.get("cudagraphs"))
        code = compile_graph(graph_module, *args, **kwargs)
        if compiled := getattr(code, "current_callable", None):
            is_backward = kwargs.get("is_backward", False)
            watched = graph and not has_pool and _or_none(session, Graph, graph_module, graph, compiled, is_backward)
            code.current_callable = watched or _unwatched(compiled)
        return code

    module._compile_fx_inner = compile_and_watch
