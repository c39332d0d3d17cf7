"""Finds the steps of sums in Fortran, each with the edits that hand it to the module of native/sums.f90.j2."""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ciel.promote.edits import Edit, Replace, Wrap
from ciel.reductions import steps
from ciel.reductions.fortran_directives import is_real, read_directives
from ciel.reductions.steps import ATOMIC, MPI_REDUCTIONS, NUMBER, SUBTRACTS, Kind, Step, Sums
from ciel.source import library
from ciel.source.fortran.expressions import Expression, Shape, UnreadableError, parse_expression
from ciel.source.fortran.lines import Statement
from ciel.source.fortran.outline import Outline, Placed
from ciel.source.fortran.scopes import Category
from ciel.source.fortran.sites import Finder, Found, Widths
from ciel.source.fortran.syntax import closing
from ciel.source.text import SourceFile

_CALL = re.compile(rf"\bcall ?({'|'.join(MPI_REDUCTIONS)}) ?\(")
_MASKED = re.compile(r"(?:\w+ ?: ?)?(?:where|forall) ?(?=\()")
_INTRINSICS = {"sum": "ciel_total", "dot_product": "ciel_dot"}


def read_sums(outline: Outline, files: Mapping[str, SourceFile]) -> Sums:
    statements = outline.statements
    indexes = {id(statement): index for index, statement in enumerate(statements)}
    partial: set[str] = set()
    readers = []
    for placed in outline.placed:
        if placed.syntax.statement.runs and not placed.initialised:
            with contextlib.suppress(UnreadableError, RecursionError):
                readers.append(_Reader(placed, files[placed.syntax.statement.file], partial))
    partial.update(_name_of(reader.assignment[0]) for reader in readers if reader.assignment and reader.own)
    assigned = [(_name_of(reader.assignment[0]), reader) for reader in readers if reader.assignment]
    steps.spread_by_assignment(partial, assigned, _Reader.assigns_partial)
    masked, found = set(_in_masked_constructs(statements)), []
    for reader in readers:
        index = indexes[id(reader.placed.syntax.statement)]
        with contextlib.suppress(UnreadableError, RecursionError):
            for step in reader.steps(may_call=index not in masked):
                is_atomic = step.kind is Kind.ATOMIC
                found.append(replace(step, directives=_atomic_directives(statements, index)) if is_atomic else step)
    return Sums(found, list(read_directives(outline)))


def _atomic_directives(statements: Sequence[Statement], index: int) -> tuple[int, ...]:
    closes = index + 1 < len(statements) and re.search(r"\$(omp|acc)\s*end\s*atomic", statements[index + 1].text, re.I)
    return (index - 1, index + 1) if closes else (index - 1,)


def _in_masked_constructs(statements: Sequence[Statement]) -> Iterator[int]:
    """The statements of WHERE and FORALL, where no CALL may stand."""
    depth = 0
    for index, statement in enumerate(statements):
        text = " ".join(statement.text.lower().split())
        found = _MASKED.match(text)
        depth += bool(found and closing(text, found.end()) == len(text))
        depth -= bool(re.match(r"end ?(where|forall)\b", text))
        if depth or found:
            yield index


def _name_of(item: Expression) -> str:
    return item.core.word if item.core.shape in (Shape.NAME, Shape.MEMBER, Shape.CALL) else ""


class _Reader:
    """For one statement. `partial` holds the names that may stand for partial sums; a run tells which do."""

    def __init__(self, placed: Placed, file: SourceFile, partial: Collection[str]) -> None:
        self.placed, self._syntax, self._file, self._partial = placed, placed.syntax, file, partial
        self._scope = placed.within.scope
        self._type_of = Finder(self._syntax, self._scope, "", (), Widths(), Found()).type_of
        self._in_loop = any(kind == "loop" for kind, _ in placed.within.regions)
        last = self._syntax.expressions[-1] if self._syntax.expressions else None
        self.assignment = last.parts if last and last.shape is Shape.BINARY and last.word == "=" else None
        self.own: list[Expression] = []
        """If it adds to its target, the additions from its whole value down to that target, which comes last."""
        if self.assignment and is_real(self._type_of(self.assignment[0])):
            self.own = self._path_to(self._text(self.assignment[0]), self.assignment[1])

    def assigns_partial(self) -> bool:
        return self.assignment is not None and self._is_partial(self.assignment[1])

    def steps(self, may_call: bool) -> Iterator[Step]:
        call = _CALL.search(self._syntax.text)
        if call:
            yield from self._ranks(call)
            return
        if self.own and may_call:
            yield from self._update()
        for item in self.assignment[1:] if self.assignment else self._syntax.expressions:
            yield from self._within(item)

    def _text(self, item: Expression) -> str:
        return self._syntax.text[item.core.begin : item.core.end].replace(" ", "")

    def _path_to(self, target: str, value: Expression) -> list[Expression]:
        core = value.core
        if core.shape is not Shape.BINARY or core.word not in ("+", "-"):
            return []
        for part in core.parts if core.word == "+" else core.parts[:1]:
            rest = [part] if self._text(part) == target else self._path_to(target, part)
            if rest:
                return [core, *rest]
        return []

    def _step(self, begin: int, end: int, kind: Kind, operation: str, *edits: Edit) -> Step:
        """The spans are indexes into the statement's text."""
        span, placed = self._syntax.span(begin, end), [replace(e, span=self._syntax.span(*e.span)) for e in edits]
        place = self._file.place(span, span[0])
        return Step(self._file.name, span, kind, self.placed.within.function, place, operation, placed)

    def _update(self) -> Iterator[Step]:
        assert self.assignment
        (target, value), top, own = self.assignment, self.own[0], self.own[-1]
        edits: list[Edit] = [Replace((target.end, value.begin), ", "), Replace((own.begin, own.end), "0")]
        how = ATOMIC if self.placed.is_atomic else 0
        if own is top.parts[0] and value.begin == own.begin:
            edits = [Replace((target.end, top.operator[1]), ", ")]
            how |= SUBTRACTS if top.word == "-" else 0
        edits.append(Wrap((target.begin, value.end), f"call ciel_add({NUMBER}_4, {how}_4, ", ")"))
        kind = Kind.ATOMIC if self.placed.is_atomic else Kind.UPDATE
        step = self._step(target.begin, value.end, kind, library.SYMBOLS[top.word], *edits)
        yield replace(step, variable=_name_of(target))

    def _is_total(self, item: Expression) -> bool:
        """Whether it is the intrinsic `sum` of a whole array, or `dot_product`."""
        if item.shape is not Shape.CALL or item.word not in _INTRINSICS or item.parts[0].shape is not Shape.NAME:
            return False
        symbol, arguments = self._scope.find(item.word), item.parts[1:]
        if (symbol and symbol.is_own) or not arguments or arguments[0].shape is Shape.KEYWORD:
            return False
        if item.word == "dot_product":
            return all(is_real(self._type_of(argument)) for argument in arguments)
        has_dim = any(one.word == "dim" or self._type_of(one).category is Category.INTEGER for one in arguments[1:])
        return is_real(self._type_of(arguments[0])) and not has_dim

    def _is_partial(self, item: Expression) -> bool:
        item = item.core
        if item.shape is Shape.BINARY:
            return self._carries(item)
        if _name_of(item) in self._partial or self._is_total(item):
            return True
        symbol = self._scope.find(item.word) if item.shape is Shape.CALL and not self._in_loop else None
        return symbol is not None and not symbol.is_array

    def _carries(self, item: Expression) -> bool:
        if item.shape is not Shape.BINARY or item.word not in ("+", "-", "*", "/"):
            return False
        operands = item.parts[:1] if item.word == "/" else item.parts
        if item.word in ("+", "-") and self._in_loop:  # elements of arrays are added in every stencil
            operands = [part for part in operands if part.core.shape is not Shape.CALL or self._is_total(part.core)]
        return any(map(self._is_partial, operands)) and is_real(self._type_of(item))

    def _within(self, item: Expression) -> Iterator[Step]:
        if self.own and item is self.own[-1]:
            return
        if self._is_total(item):
            edit = Replace(item.operator, f" {_INTRINSICS[item.word]}({NUMBER}_4, ")
            yield self._step(item.begin, item.end, Kind.UPDATE, item.word, edit)
        elif not any(item is link for link in self.own) and self._carries(item):
            call = Wrap((item.begin, item.end), f" ciel_carry({NUMBER}_4, {ord(item.word)}_4, ", ")")
            operation = library.SYMBOLS[item.word]
            yield self._step(item.begin, item.end, Kind.CARRY, operation, call, Replace(item.operator, ","))
        yield from itertools.chain.from_iterable(map(self._within, item.parts))

    def _ranks(self, call: re.Match[str]) -> Iterator[Step]:
        text, name = self._syntax.text, call[1]
        spans = steps.split_arguments(text, call.end() - 1)
        texts, needed = [text[begin:end].strip() for begin, end in spans], MPI_REDUCTIONS[name]
        ends_loop = self._syntax.statement.label.lstrip("0") == self.placed.within.label != ""
        if len(texts) < needed or ends_loop or any(re.match(r"\w+ ?=[^=]", one) for one in texts[:needed]):
            return
        source = 1 if texts[0] == "mpi_in_place" else 0
        values, (totals, length, datatype, operation) = texts[source], texts[1:5]
        if not is_real(self._type_of(parse_expression(text, *spans[source]))):
            return
        width = f"int(kind({values}), 4)"
        if operation != "mpi_sum":
            if operation.startswith("mpi_m"):
                return
            width = f"merge({width}, 0_4, {operation} == mpi_sum)"
        start, blocking = f"(ciel_out, ciel_in, ciel_part, {datatype}, {operation}", name.replace("mpi_i", "mpi_")
        status = texts[needed + (blocking != name) :]
        ahead = [
            f"ciel_length = {length}",
            f"call ciel_ranks_begin({NUMBER}_4, {values}, ciel_length, {width})",
            "do while (ciel_ranks_go_on())",
            f"if (ciel_as_written) call {blocking}{', '.join([start, *texts[5:needed], *status])})",
            f"if (.not. ciel_as_written) call mpi_allreduce{', '.join([start, texts[needed - 1], *status])})",
            "end do",
            f"call ciel_ranks_end({totals}, ciel_length)",
        ]
        before, after = "".join(f"{line}; " for line in ahead), ""
        if call.start() > self._syntax.start:  # the action of a one-line IF
            before, after = f" then; {before}", "; end if"
        edits = Wrap((call.start(), len(text)), before, after), Replace(spans[2], "ciel_length")
        yield self._step(call.start(), len(text), Kind.RANKS, f"MPI_{name[4:].capitalize()}", *edits)
