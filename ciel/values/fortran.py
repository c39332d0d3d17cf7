"""Taps for Fortran's calls of outside procedures, and of the intrinsics that are not promoted.

call dgesv(n, 1, a, n, pivots, b, n, info)      becomes, in short,
call ciel_loan(7, 3, 6, a); ...; call dgesv(n, 1, a, n, pivots, b, n, info); call ciel_end(7)
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ciel.instrument.builder import Instrumenter
from ciel.promote.edits import Edit, FileEdit, Layer, Wrap
from ciel.sides.built import BuiltSide
from ciel.source.fortran import intrinsics
from ciel.source.fortran.expressions import Expression, Shape, UnreadableError
from ciel.source.fortran.outline import Placed
from ciel.source.fortran.scopes import Category, Symbol
from ciel.source.fortran.sites import Finder, Found, Widths
from ciel.source.fortran.syntax import Kind
from ciel.source.text import SourceFile, Span
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.unit import Language
from ciel.values.symbols import outside_symbols
from ciel.values.taps import NUMBER, Origin, Role, Tap, located

_GENERATORS = ("random_number", "rand", "irand", "ran")
_NUMBERS = (Category.INTEGER, Category.REAL, Category.COMPLEX)
_POINT = f"{NUMBER}_4"
_Found = tuple[Origin, Role, list[Edit]]


def fortran_taps(sides: Sequence[BuiltSide], instrument: Instrumenter) -> list[Tap]:
    """Those that both sides have."""
    shared = set.intersection(*(set(side.build.objects) for side in sides))
    outside = {_procedure(name) for side in sides for name in outside_symbols(side, shared)}
    found: dict[tuple[Origin, Role], dict[tuple[str, str], list[FileEdit]]] = {}
    for side in sides:
        for unit, reading in instrument.readings[side].items():
            if unit.language is not Language.FORTRAN or not reading.parsed.files:
                continue
            for placed in instrument.reader.fortran(side.build).outline(unit).executable:
                file = reading.parsed.files.get(placed.syntax.statement.file)
                for origin, role, edits in _Statement(placed, file, outside).taps() if file else ():
                    edited = found.setdefault((origin, role), {})
                    edited[side.name, unit.key] = [(origin.place.file, edit) for edit in edits]
    taps = [Tap(edits, *key) for key, edits in found.items() if len({side for side, _ in edits}) == len(sides)]
    return taps if any(tap.role is Role.SOURCE for tap in taps) else []


def _procedure(symbol: str) -> str:
    """Its name in the source, from gfortran's or flang's name for an external or a module procedure."""
    return re.sub(r"^(__\w+_MOD_|_QM\w+?P)|_$", "", symbol).lower()


@dataclass(frozen=True)
class _Statement:
    placed: Placed
    file: SourceFile
    outside: set[str]

    def taps(self) -> Iterator[_Found]:
        try:
            for whole in self.placed.syntax.expressions:
                pending = [whole]
                while pending:
                    item = pending.pop()
                    pending += reversed(item.parts)
                    yield from self._call(item, whole)
        except (UnreadableError, RecursionError):
            return

    def _call(self, item: Expression, whole: Expression) -> Iterator[_Found]:
        is_function = item.shape is Shape.CALL
        if not (is_function or item.word == "subroutine_call") or item.parts[0].shape is not Shape.NAME:
            return
        listed = item.parts[1:] if is_function else [one for part in item.parts[1:] for one in part.parts]
        arguments = [part.parts[0] if part.shape is Shape.KEYWORD else part for part in listed]
        name, symbol = item.parts[0].word, self.placed.within.scope.find(item.parts[0].word)
        is_intrinsic = not (symbol and symbol.is_own) and name in (*intrinsics.UNSUPPORTED, *_GENERATORS)
        if symbol and symbol.is_array:
            return
        if is_intrinsic or (symbol.name if symbol else name) in self.outside:
            yield from self._outside_call(item, whole, arguments, is_intrinsic)
        elif not is_function or symbol:
            blocks = [f"call ciel_block({self._text(array)})" for array in self._local_arrays(arguments)]
            if blocks and (around := self._around(whole, blocks, [])):
                yield self._origin(item, "", True, ()), Role.SUPPORT, [around]

    def _outside_call(
        self, call: Expression, whole: Expression, arguments: Sequence[Expression], is_intrinsic: bool
    ) -> Iterator[_Found]:
        is_function, name = call.shape is Shape.CALL, call.parts[0].word
        categories = [self._category(argument) for argument in arguments]
        result = self._result(call) if is_function else Category.OTHER
        if {Category.REAL, Category.COMPLEX}.isdisjoint((result, *categories)) and name not in _GENERATORS:
            return
        if is_function and result not in _NUMBERS and not is_intrinsic:
            return
        edits: list[Edit] = []
        lent: dict[int, Expression] = {}
        for part, (argument, category) in enumerate(zip(arguments, categories, strict=True), 1):
            if category not in _NUMBERS or argument.shape is Shape.NUMBER:
                continue
            if self._variable(argument) and not (is_intrinsic and is_function):
                lent[part] = argument
            elif category is not Category.INTEGER:
                edits.append(self._tap(argument, part, Layer.OPERAND))
        before = [line for part, argument in lent.items() for line in self._loan(part, len(lent), argument)]
        around = self._around(whole, before, [] if is_function else [f"call ciel_end({_POINT})"])
        if not around and not is_function:
            return
        edits += [self._tap(call, 0, Layer.NARROWING)] if is_function else []
        edits += [around] if around else []
        is_sure = bool(around or not lent) and all(map(self._is_seen, arguments, categories))
        evidence = f"`{name}` is not the program's own code, and gives another result from the same arguments."
        yield self._origin(call, evidence, is_sure, arguments), Role.SOURCE, edits

    def _origin(self, call: Expression, evidence: str, is_sure: bool, arguments: Sequence[Expression]) -> Origin:
        place = located(self.file, self._span(call), self.placed.within.function, "call")
        return Origin(
            place,
            Cause.LIBRARY,
            evidence,
            is_sure,
            tuple(map(self._text, arguments)),
            callee=call.parts[0].word,
            first_index=1,
        )

    def _tap(self, item: Expression, part: int, layer: Layer) -> Wrap:
        return Wrap(self._span(item), f" ciel_tap({_POINT}, {part}_4, ", ")", layer)

    def _loan(self, part: int, count: int, argument: Expression) -> Iterator[str]:
        """A call that is given an element may go on from there to the end of the array."""
        is_element = argument.shape is Shape.CALL and all(item.shape is not Shape.OTHER for item in argument.parts)
        yield f"call ciel_block({self._text(argument.parts[0] if is_element else argument)})"
        yield f"call ciel_loan({_POINT}, {part}_4, {count}_4, {self._text(argument)})"

    def _around(self, whole: Expression, before: Sequence[str], after: Sequence[str]) -> Wrap | None:
        """Puts statements around the one that holds `whole`. None where that would change what it means."""
        syntax, label = self.placed.syntax, self.placed.syntax.statement.label.lstrip("0")
        text, opening, closing = (
            syntax.text,
            "".join(f"{line}; " for line in before),
            "".join(f"; {line}" for line in after),
        )
        if (label and label == self.placed.within.label) or not (before or after):  # it may be the end of a loop
            return None
        is_guarded = syntax.kind in (Kind.ACTION, Kind.BRANCH) and re.match(r"if ?\(", text[syntax.start :]) is not None
        if is_guarded and whole is not syntax.expressions[0]:
            span = syntax.span(whole.begin, len(text.rstrip()))
            return Wrap(span, f" then; {opening}", f"{closing}; end if", Layer.ARGUMENTS)
        is_plain = syntax.kind is Kind.ASSIGNMENT or re.match(r"(call|print|write)\b", text)
        span = syntax.span(0, len(text.rstrip()))
        return Wrap(span, opening, closing, Layer.ARGUMENTS) if is_guarded or is_plain else None

    def _local_arrays(self, arguments: Sequence[Expression]) -> Iterator[Expression]:
        """The arrays that are passed on, but for the procedure's own arguments, which may be absent."""
        for argument in arguments:
            whole = argument.parts[0] if argument.shape is Shape.CALL else argument
            symbol = self._variable(whole) if whole.shape is Shape.NAME else None
            is_local = symbol and symbol.is_array and (not symbol.is_given or symbol.scope.saves_all)
            if is_local and self._category(whole) in _NUMBERS:
                yield whole

    def _variable(self, item: Expression) -> Symbol | None:
        """Under implicit typing a variable need have no declaration."""
        scope = self.placed.within.scope
        symbol = scope.symbol_of(item) or (Symbol(scope, item.word) if item.shape is Shape.NAME else None)
        is_variable = symbol and symbol.value is None and (item.shape is not Shape.CALL or symbol.is_array)
        return symbol if is_variable else None

    def _category(self, item: Expression) -> Category:
        """OTHER for a procedure that is passed."""
        symbol = self.placed.within.scope.find(item.word) if item.shape is Shape.NAME else None
        if symbol and (symbol.result or item.word in self.outside):
            return Category.OTHER
        return Finder(self.placed.syntax, self.placed.within.scope, "", (), Widths(), Found()).type_of(item).category

    def _result(self, call: Expression) -> Category:
        category = self._category(call)
        return self.placed.within.scope.type_of(call.word).category if category is Category.UNKNOWN else category

    def _is_seen(self, argument: Expression, category: Category) -> bool:
        """A derived type may hold anything."""
        symbol = self._variable(argument)
        return category is not Category.UNKNOWN and not (symbol and symbol.type.members)

    def _span(self, item: Expression) -> Span:
        return self.placed.syntax.span(item.begin, item.end)

    def _text(self, item: Expression) -> str:
        syntax = self.placed.syntax
        return "".join(syntax.statement.text[at] for at in syntax.indexes[item.begin : item.end])
