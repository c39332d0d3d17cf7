"""The global variables that a function uses. A program often sets them in `main`, which a hunt does not run."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ciel.hunt.function import Function
from ciel.hunt.signature import functions_among, qualified
from ciel.instrument.dialect import Dialect
from ciel.source import kinds, libclang
from ciel.source.libclang import Cursor, TranslationUnit, clang
from ciel.toolchain.unit import Unit

_OF_A_LAUNCH = {"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"}
_Definitions = Callable[[Cursor], list[Cursor]]


def global_variables(
    functions: Iterable[Function], units: Sequence[tuple[Unit, Dialect]]
) -> dict[Function, tuple[str, ...]]:
    """Those that are not constant, also in what each function calls. Only sources that name a callee are read."""
    dialects = {unit.source: dialect for unit, dialect in units}
    text_of = functools.cache(Path.read_bytes)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def declared(source: Path) -> list[tuple[str, Cursor]]:
            parsed = stack.enter_context(TranslationUnit(source, dialects[source].flags() or [], {}))
            return [(qualified(cursor), cursor) for cursor in functions_among(parsed.top_level())]

        def definitions(callee: Cursor) -> list[Cursor]:
            if (own := clang.getCursorDefinition(callee)).kind in kinds.FUNCTIONS:
                return [own]
            word, name = libclang.spelling(callee).encode(), qualified(callee)
            others = (pair for source in dialects if word in text_of(source) for pair in declared(source))
            found = (clang.getCursorDefinition(cursor) for other, cursor in others if other == name)
            return [cursor for cursor in found if cursor.kind in kinds.FUNCTIONS]

        def used(function: Function) -> tuple[str, ...]:
            wanted = function.name.partition("<")[0]
            starts = [cursor for name, cursor in declared(function.source) if name == wanted] if function.source else []
            return tuple(sorted(set(_variables(starts, definitions))))

        return {function: used(function) for function in functions}


def _variables(starts: Iterable[Cursor], definitions: _Definitions) -> Iterator[str]:
    seen: set[tuple[int, int]] = set()
    todo = [cursor for start in starts for cursor in definitions(start)]
    while todo:
        cursor = todo.pop()
        todo += libclang.children(cursor)
        if cursor.kind not in kinds.NAMES:
            continue
        target = clang.getCursorReferenced(cursor)
        if (key := (target.kind, target.first)) in seen or libclang.in_system_header(target):
            continue
        seen.add(key)
        if target.kind in kinds.FUNCTIONS:
            todo += definitions(target)
        elif target.kind == kinds.VAR_DECL and _can_be_set(target):
            yield qualified(target)


def _can_be_set(variable: Cursor) -> bool:
    return (
        clang.Cursor_hasVarDeclGlobalStorage(variable) == 1
        and clang.getCursorSemanticParent(variable).kind not in kinds.FUNCTIONS
        and not clang.isConstQualifiedType(clang.getCanonicalType(clang.getCursorType(variable)))
        and libclang.spelling(variable) not in _OF_A_LAUNCH
    )
