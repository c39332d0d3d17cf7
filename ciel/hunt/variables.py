"""The global variables that a function uses. A program often sets them in `main`, which a hunt does not run."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ciel.hunt.function import Function
from ciel.hunt.signature import callable_functions
from ciel.instrument.dialect import Dialect
from ciel.source import kinds
from ciel.source.nodes import Node, Trait
from ciel.source.parse import open_tree
from ciel.toolchain.unit import Unit

_OF_A_LAUNCH = {"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"}
_Definitions = Callable[[Node], list[Node]]


def global_variables(
    functions: Iterable[Function], units: Sequence[tuple[Unit, Dialect]]
) -> dict[Function, tuple[str, ...]]:
    """Those that are not constant, also in what each function calls. Only sources that name a callee are read."""
    dialects = {unit.source: dialect for unit, dialect in units}
    text_of = functools.cache(Path.read_bytes)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def declared(source: Path) -> list[tuple[str, Node]]:
            tree = stack.enter_context(open_tree(source, dialects[source].flags() or [], source.parent))
            return [(node.qualified_name, node) for node in callable_functions(tree)]

        def definitions(callee: Node) -> list[Node]:
            if callee.definition.kind in kinds.FUNCTIONS:
                return [callee.definition]
            word, name = callee.name.encode(), callee.qualified_name
            others = (pair for source in dialects if word in text_of(source) for pair in declared(source))
            found = (node.definition for other, node in others if other == name)
            return [node for node in found if node.kind in kinds.FUNCTIONS]

        def used(function: Function) -> tuple[str, ...]:
            wanted = function.name.partition("<")[0]
            starts = [node for name, node in declared(function.source) if name == wanted] if function.source else []
            return tuple(sorted(set(_variables(starts, definitions))))

        return {function: used(function) for function in functions}


def _variables(starts: Iterable[Node], definitions: _Definitions) -> Iterator[str]:
    seen: set[tuple[int, int]] = set()
    todo = [node for start in starts for node in definitions(start)]
    while todo:
        node = todo.pop()
        todo += node.children
        if node.kind not in kinds.NAMES:
            continue
        target = node.referenced
        if (key := (target.kind, target.identity)) in seen or target.is_in_system_header:
            continue
        seen.add(key)
        if target.kind in kinds.FUNCTIONS:
            todo += definitions(target)
        elif target.kind == kinds.VAR_DECL and _can_be_set(target):
            yield target.qualified_name


def _can_be_set(variable: Node) -> bool:
    return (
        variable.has(Trait.GLOBAL_STORAGE)
        and variable.scope.kind not in kinds.FUNCTIONS
        and not variable.type.is_const
        and variable.name not in _OF_A_LAUNCH
    )
