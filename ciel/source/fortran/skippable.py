"""The calls that a compiler may leave out. In `x > 0 .and. draw() > 0` it need not call `draw` once the first operand
has decided the result, and gfortran leaves the call out only when it optimises."""

from collections.abc import Iterator

from ciel.source.fortran import intrinsics
from ciel.source.fortran.expressions import Expression, Shape
from ciel.source.fortran.scopes import Scope

_LOGICAL = (".and.", ".or.")


def skippable_calls(item: Expression, scope: Scope) -> Iterator[Expression]:
    """Those in the operands of `item`, if it is an `.and.` or an `.or.`."""
    pending = list(item.parts) if item.shape is Shape.BINARY and item.word in _LOGICAL else []
    while pending:
        part = pending.pop()
        if part.shape is Shape.CALL and _is_function(part.parts[0], scope):
            yield part
        else:
            pending += part.parts


def has_skippable_call(item: Expression, scope: Scope) -> bool:
    return any(skippable_calls(item, scope)) or any(has_skippable_call(part, scope) for part in item.parts)


def _is_function(callee: Expression, scope: Scope) -> bool:
    """Of the program's own, as far as the declarations tell."""
    symbol = scope.symbol_of(callee)
    if symbol and (symbol.is_own or symbol.is_array):
        return not symbol.is_array
    return callee.shape is not Shape.NAME or callee.word not in intrinsics.NAMES
