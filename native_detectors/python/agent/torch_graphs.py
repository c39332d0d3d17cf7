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
        self._private: set[int] = set()
        """The results that a replay has shown to be what an operator saves for its backward pass."""
        self._can_replay = written <= set(inputs) and all(_is_pure(node.target) for node in calls)

    def __call__(self, inputs: list[Any]) -> Any:
        watcher, given = self._watcher, list(inputs)
        begun = watcher.is_watching() and watcher.guarded(self._begin, given, sys._getframe().f_back)
        if not begun:
            return self._compiled(inputs)
        places = watcher.session.places
        births, outer = places.new_births.value, places.enter(begun[0].site.key)
        watcher.native.enter(begun[0].site.key, False)
        try:
            results = self._compiled(inputs)
        finally:
            watcher.native.enter(0, False)
            places.enter(outer)
        watcher.guarded(self._end, given, results, births, *begun)
        return results

    def _begin(self, given: list[Any], frame: Any) -> tuple[Call, dict[int, Any]] | None:
        watcher, places = self._watcher, self._watcher.session.places
        if not (line := watcher.lines.current(frame)):
            return None
        site, readings = places.site(_GRAPH, line), watcher.reader.read(given, are_new=False)
        watcher.native.remember(site.key)
        watcher.session.expect_calls()
        before = {index: given[index].clone() for index in self._written if self._can_replay}
        return Call(site, readings, (), time.monotonic_ns()), before

    def _end(self, given: list[Any], results: Sequence[Any], births: int, call: Call, before: dict[int, Any]) -> None:
        reader, memory_of = self._watcher.reader, self._watcher.reader.memory_of
        values = [*results, *(given[index] for index in self._written)]
        labels = {at: label for at, value in enumerate(values) if (label := reader.label(value))}
        for at in self._private & labels.keys():
            labels[at].is_private = True
        # A graph also returns operands that the backward pass needs, and those it has not written.
        unchanged = {reading.memory for reading in call.inputs} - {memory_of(given[index]) for index in self._written}
        chosen = [at for at, label in labels.items() if not label.is_private and memory_of(values[at]) not in unchanged]
        outputs = reader.read([values[at] for at in chosen], are_new=True)

        def twin_of(at: int, twin: Any, real: Reading) -> Reading | None:
            if found := reader.read([twin], are_new=False):
                return found[0]
            self._private.add(at)
            labels[at].is_private, real.kinds = True, 0
            return None

        def replay() -> list[Reading | None] | None:
            if not self._can_replay:
                return None
            for index, earlier in before.items():
                if (twin := memory_of(earlier)) and (real := memory_of(given[index])):
                    twin.cargo = real.cargo
            inputs = [before.get(index, value) for index, value in enumerate(given)]
            try:
                twins = [*self._replay(inputs, call.site.line), *before.values()]
            except RuntimeError:  # Such as too little memory for what the compiler had fused.
                return None
            return [twin_of(at, twins[at], reading) for at, reading in zip(chosen, outputs, strict=True)]

        self._watcher.session.add_graph(call._replace(outputs=outputs), self, replay, births)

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
        self._watcher.native.enter(0, True)
        try:
            with torch.random.fork_rng(devices), torch._C._ForceDispatchKeyGuard(included, OTHERS):
                results: Sequence[Any] = interpreter.run(*inputs, enable_io_processing=False)
        finally:
            thread.replayed = None
            self._watcher.native.enter(0, False)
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


def attach(session: Session, module: Any) -> None:
    if not session.is_on:
        return
    config = sys.modules["torch._functorch.config"]
    # A hit in that cache would skip the graph, and a donated buffer is overwritten before a replay could read it.
    config.enable_autograd_cache = config.donated_buffer = False  # type: ignore[attr-defined]
    compile_graph = module._compile_fx_inner
    hide_from_compiler(Graph.__call__)

    def compile_and_watch(graph_module: Any, *args: Any, **kwargs: Any) -> Any:
        if cudagraphs := kwargs.get("cudagraphs"):
            # The same kernels then run one by one, and leave their operands for a replay.
            cudagraphs.value = False
        graph = _or_none(session, copy.deepcopy, graph_module.graph)  # The compiler changes it.
        code = compile_graph(graph_module, *args, **kwargs)
        if graph and (compiled := getattr(code, "current_callable", None)):
            is_backward = kwargs.get("is_backward", False)
            code.current_callable = _or_none(session, Graph, graph_module, graph, compiled, is_backward) or compiled
        return code

    module._compile_fx_inner = compile_and_watch
