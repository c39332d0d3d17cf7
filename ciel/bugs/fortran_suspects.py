"""Where a Fortran unit could have a bug: its local variables, its subscripts, arguments that are passed twice, and
calls that may be left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ciel.bugs.slots import NUMBER
from ciel.bugs.suspects import Fault, Suspect
from ciel.promote.edits import Edit, Replace, Wrap
from ciel.source.fortran.expressions import Expression, Shape
from ciel.source.fortran.outline import Outline, Placed
from ciel.source.fortran.skippable import skippable_calls
from ciel.source.fortran.syntax import Syntax
from ciel.source.fortran.unset import unset_locals
from ciel.source.text import SourceFile

ZERO = " = 0"
"""How the statement that initialises a variable ends."""
_Files = Mapping[str, SourceFile]


def fortran_suspects(outline: Outline, files: _Files, sought: Fault) -> Iterator[Suspect]:
    statements = outline.executable
    if sought is Fault.UNINITIALISED:
        yield from _locals(statements, files)
        return
    for placed in statements:
        for item in placed.syntax.parts():
            if sought is Fault.INDEX and item.shape is Shape.CALL:
                yield from _subscripts(placed, item, files)
            elif sought is Fault.ARGUMENTS and item.word == "argument_list":
                yield from _repeated(placed, item, files)
            elif sought is Fault.ORDER:
                yield from _skippable(placed, item, files)


def _suspect(placed: Placed, fault: Fault, at: tuple[int, int], subject: str, edit: Edit, files: _Files) -> Suspect:
    file = files[placed.syntax.statement.file]
    lines = range(file.line(at[0]), file.line(at[1]) + 1)
    return Suspect(fault, file.name, at[0], subject, (edit,), lines, file, function=placed.within.function)


def _written(syntax: Syntax, item: Expression) -> str:
    return "".join(syntax.statement.text[at] for at in syntax.indexes[item.begin : item.end])


def _locals(statements: Sequence[Placed], files: _Files) -> Iterator[Suspect]:
    for name, placed, start in unset_locals(statements):
        span, subject = placed.syntax.span(name.begin, name.end), f"`{_written(placed.syntax, name)}`"
        yield _suspect(placed, Fault.UNINITIALISED, span, subject, Replace((start, start), name.word + ZERO), files)


def _subscripts(placed: Placed, item: Expression, files: _Files) -> Iterator[Suspect]:
    syntax, (array, *subscripts) = placed.syntax, item.parts
    symbol = placed.within.scope.symbol_of(array)
    name = syntax.text[array.begin : array.end]
    if not symbol or not symbol.is_array or "'" in name:
        return
    for dimension, subscript in enumerate(subscripts[:-1] if symbol.has_open_end else subscripts, 1):
        if subscript.shape not in (Shape.OTHER, Shape.KEYWORD):
            bounds = f"lbound({name}, {dimension}, 8), ubound({name}, {dimension}, 8)"
            edit = Wrap(syntax.span(subscript.begin, subscript.end), f"ciel_index({NUMBER}_4, int(", f", 8), {bounds})")
            subject = f"`{_written(syntax, item)}`"
            yield _suspect(placed, Fault.INDEX, syntax.span(item.begin, item.end), subject, edit, files)


def _repeated(placed: Placed, item: Expression, files: _Files) -> Iterator[Suspect]:
    """In parentheses, an argument is a copy."""
    syntax = placed.syntax
    arguments = [part.parts[0] if part.shape is Shape.KEYWORD else part for part in item.parts]
    names = [_variable(argument) for argument in arguments]
    for argument, name in zip(arguments, names, strict=True):
        if name and names.count(name) > 1:
            span = syntax.span(argument.begin, argument.end)
            yield _suspect(
                placed, Fault.ARGUMENTS, span, f"`{_written(syntax, argument)}`", Wrap(span, "(", ")"), files
            )


def _skippable(placed: Placed, item: Expression, files: _Files) -> Iterator[Suspect]:
    """`a .and. b` becomes `(merge(1, 0, a) * merge(1, 0, b) > 0)`, in which both are evaluated."""
    syntax, call = placed.syntax, next(skippable_calls(item, placed.within.scope), None)
    if call:
        whole = Wrap(syntax.span(item.begin, item.end), "(merge(1, 0, ", ") > 0)")
        operator = Replace(syntax.span(*item.operator), f") {'*' if item.word == '.and.' else '+'} merge(1, 0, ")
        at, subject = syntax.span(call.begin, call.end), f"`{_written(syntax, call)}`"
        yield replace(_suspect(placed, Fault.ORDER, at, subject, whole, files), edits=(whole, operator))


def _variable(item: Expression) -> str:
    """What it is a part of, such as `grid%u` for `grid%u(2:n)`."""
    if item.shape is Shape.CALL:
        return _variable(item.parts[0])
    if item.shape is Shape.MEMBER:
        return f"{_variable(item.parts[0])}%{item.word}"
    return item.word if item.shape is Shape.NAME else ""
