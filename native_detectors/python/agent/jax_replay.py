"""Runs a jaxpr one primitive at a time, and enters each in the ledger at the user's line."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .ledger import Call, Reading
from .operators import Operator
from .places import Line, Places
from .session import Session

jax: Any = sys.modules["jax"]

_MOST_STEPS = 20_000
_CALLS = (
    "jit",
    "pjit",
    "closed_call",
    "core_call",
    "eval_jaxpr",
    "custom_jvp_call",
    "custom_vjp_call",
    "checkpoint",
    "remat2",
)


class _Value(NamedTuple):
    data: Any
    reading: Reading | None


class _UnreplayableError(Exception):
    pass


def line_in(places: Places, source: Any) -> Line | None:
    """The user's line in JAX's record of where an operation came from."""
    codes, positions = source.traceback.raw_frames() if source.traceback else ((), ())
    frames = (
        (code.co_filename, source.traceback.code_addr2line(code, position), code.co_name)
        for code, position in zip(codes, positions, strict=True)
    )
    line = places.own_line(frames)
    return line._replace(backward="this line") if line and _is_backward(source) else line


def _is_library(graph: Any) -> bool:
    return "/jax/_src/" in (getattr(graph, "jaxpr", graph).debug_info.func_filename or "")


def _is_backward(source: Any) -> bool:
    return any(type(item).__name__ == "Transform" and item.name == "transpose" for item in source.name_stack.stack)


class Replay:
    def __init__(self, session: Session, read: Callable[[Any], Reading | None]) -> None:
        self._session, self._read, self._steps = session, read, 0

    def run(self, graph: Any, args: Sequence[Any], line: Line) -> list[Reading | None] | None:
        try:
            return [value.reading for value in self._graph(graph, list(map(self._value, args)), line, is_call=True)]
        except Exception:  # Also if this JAX describes a primitive in a new way.
            return None

    def _value(self, data: Any) -> _Value:
        return _Value(data, self._read(data))

    def _graph(self, graph: Any, args: Sequence[_Value], outer: Line, *, is_call: bool = False) -> list[_Value]:
        """A library's function is traced once, and keeps the lines of its first caller. So it gets `outer` instead."""
        jaxpr, places = getattr(graph, "jaxpr", graph), self._session.places
        has_lines = not is_call or not _is_library(jaxpr)
        constants = map(self._value, getattr(graph, "consts", ()))
        known = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*constants, *args), strict=True))
        last_use = {id(name): equation for equation in jaxpr.eqns for name in equation.invars}
        last_use |= dict.fromkeys(map(id, jaxpr.outvars))

        def value(name: Any) -> _Value:
            return self._value(name.val) if hasattr(name, "val") else known[name]

        for equation in jaxpr.eqns:
            line = (has_lines and line_in(places, equation.source_info)) or outer
            line = line._replace(backward=line.backward or outer.backward)
            results = self._equation(equation, list(map(value, equation.invars)), line)
            known.update(zip(equation.outvars, results, strict=True))
            for name in equation.invars:
                if not hasattr(name, "val") and last_use[id(name)] is equation:
                    known.pop(name, None)
        return list(map(value, jaxpr.outvars))

    def _equation(self, equation: Any, args: list[_Value], line: Line) -> list[_Value]:
        name, params = equation.primitive.name, equation.params
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _UnreplayableError
        if name in _CALLS:
            return self._graph(params.get("jaxpr") or params["call_jaxpr"], args, line, is_call=True)
        if (
            name == "cond"
            and not all(map(_is_library, params["branches"]))
            and params.get("branches_platforms") is None
        ):
            return self._graph(params["branches"][int(args[0].data)], args[1:], line)
        if name == "scan" and not _is_library(params["jaxpr"]):
            if 0 < params["length"] * len(params["jaxpr"].eqns) < _MOST_STEPS // 2:
                return self._scan(params, args, line)
        # Under `vmap` the condition has a value for each member, and the loop stays one step.
        elif name == "while" and not _is_library(params["body_jaxpr"]) and not params["cond_jaxpr"].out_avals[0].shape:
            return self._while(params, args, line)
        if equation.effects:  # A print or a callback must not happen twice.
            if equation.outvars:
                raise _UnreplayableError
            return []
        with equation.ctx.manager:
            data = equation.primitive.bind(*(item.data for item in args), **equation.primitive.get_bind_params(params))
        return self._entered(name, args, data if equation.primitive.multiple_results else [data], line)

    def _scan(self, params: dict[str, Any], args: list[_Value], line: Line) -> list[_Value]:
        if "ft_in" in params:  # from JAX 0.11 on
            first, count, _ = map(len, params["ft_in"].unpack())
        else:
            first, count = params["num_consts"], params["num_carry"]
        constants, carry, rows = args[:first], args[first : first + count], args[first + count :]
        order, steps = slice(None, None, -1 if params["reverse"] else 1), []
        for index in range(params["length"])[order]:
            row = [self._entered("slice", [item], [item.data[index]], line)[0] for item in rows]
            results = self._graph(params["jaxpr"], [*constants, *carry, *row], line)
            carry = results[:count]
            steps.append(results[count:])
        for column in zip(*steps[order], strict=True):
            carry += self._entered("stack", column, [jax.numpy.stack([item.data for item in column])], line)
        return carry

    def _while(self, params: dict[str, Any], args: list[_Value], line: Line) -> list[_Value]:
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        carry = args[second:]
        while self._graph(params["cond_jaxpr"], [*args[:first], *carry], line)[0].data:
            carry = self._graph(params["body_jaxpr"], [*args[first:second], *carry], line)
        return carry

    def _entered(self, name: str, args: Sequence[_Value], data: Sequence[Any], line: Line) -> list[_Value]:
        results = list(map(self._value, data))
        inputs, outputs = ([item.reading for item in items if item.reading] for items in (args, results))
        if inputs or outputs:
            site = self._session.places.site(Operator(name), line)
            self._session.add(Call(site, inputs, outputs, time.monotonic_ns(), is_replayed=True))
        return results
