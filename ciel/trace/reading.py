"""Finds the source branches in one side's machine code. A jump belongs to the branch in whose condition it stands."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ciel.trace.blocks import Exit
from ciel.trace.branches import Branch, Kind, Sources
from ciel.trace.copies import Copy, guards_root
from ciel.trace.debuginfo import Position, Scope
from ciel.trace.evidence import Hindrance, Reading, UnreadableError
from ciel.trace.graphs import Function, Operation
from ciel.trace.instructions import COMPARES

_FLOAT_SELECTS = re.compile(r"v?(cmp|min|max)[sp][sd]|fcmov.*")
_SELECTS = re.compile(rf"{COMPARES.pattern}|{_FLOAT_SELECTS.pattern}|cmov.*|set.*|v?p(cmp|min|max).*|v?p?blendv.*")


@dataclass(frozen=True)
class Readings:
    branches: dict[Branch, Reading]
    strays: dict[tuple[str, int], tuple[Scope, set[int]]]
    """By file and line, the choices that ran and belong to no branch in the text: macros, `&&` as a value, Fortran."""
    entered: dict[Branch, tuple[str, set[int]]]
    """The branches in whose text some code that ran has its position, each with its function and those blocks."""


def read(functions: Sequence[Function], sources: Sources) -> Readings:
    found = Readings({}, {}, {})
    copies: dict[tuple[str, str], set[Scope]] = defaultdict(set)
    tested: dict[Branch, set[Scope]] = defaultdict(set)
    for function in functions:
        for scope in function.blocks_run:
            copies[scope.name, scope.file].add(scope)
        for branch, scope in _read_function(function, sources, found):
            tested[branch].add(scope)
        _note_entered(function, sources, found)
    for branch, reading in found.branches.items():
        if not reading.signs and not reading.obstacle:
            reading.obstacle = Hindrance.NO_LOOP if branch.is_loop else Hindrance.BRANCH_FREE
        elif copies[reading.scope.name, reading.scope.file] - tested[branch]:
            reading.doubts.append(Hindrance.PARTLY)
    return found


def _read_function(function: Function, sources: Sources, found: Readings) -> list[tuple[Branch, Scope]]:
    """Returns the copies of branches that have a jump, whether it ran or not."""
    jumps: dict[tuple[Branch, Scope], set[int]] = defaultdict(set)
    selects = []
    for number, operation, is_jump in _choices(function):
        position, scope = operation.frames[0]
        branch, has_run = sources.tested_at(position), function.nodes[number].count > 0
        if function.nodes[number].block.exit is Exit.TABLE and is_jump and not (branch and branch.kind is Kind.SWITCH):
            continue  # a tail call
        if branch and is_jump:
            jumps[branch, scope].add(number)
        elif branch and has_run:
            selects.append((branch, scope, number, operation))
        elif has_run and position and not sources.is_installed(position.file):
            is_choice = not guards_root(function, number) if is_jump else _FLOAT_SELECTS.fullmatch(operation.name)
            if is_choice:
                found.strays.setdefault((position.file, position.line), (scope, set()))[1].add(number)
    for (branch, scope), tests in jumps.items():
        if ran := {number for number in tests if function.nodes[number].count}:
            reading = found.branches.setdefault(branch, Reading(scope))
            reading.blocks |= ran
            try:
                Copy(function, sources, branch, scope, tests, reading).read()
            except UnreadableError as error:
                reading.obstacle = error.hindrance
    for branch, scope, number, operation in selects:
        reading = found.branches.setdefault(branch, Reading(scope))
        if not reading.signs and (COMPARES.fullmatch(operation.name) or _FLOAT_SELECTS.fullmatch(operation.name)):
            reading.is_floating = True
        if not branch.is_loop and not _precedes(function, number, jumps.get((branch, scope), set())):
            reading.doubts.append(Hindrance.PARTLY)
        reading.blocks.add(number)
    return list(jumps)


def _note_entered(function: Function, sources: Sources, found: Readings) -> None:
    for number, node in function.nodes.items():
        if not node.count:
            continue
        names = {position: scope.name for operation in node.operations for position, scope in operation.frames}
        for position in dict.fromkeys((*names, *node.statements)):
            if position and position.column and (source := sources.of(position.file)):
                name = names.get(position) or _nearest(names, position) or function.name
                for branch in source.around((position.line, position.column)):
                    found.entered.setdefault(branch, (name, set()))[1].add(number)


def _nearest(names: Mapping[Position | None, str], statement: Position) -> str | None:
    """The function of a statement that has no instruction, which may be an inlined one."""
    near = [position for position in names if position and position.file == statement.file]
    return names[min(near, key=lambda position: abs(position.line - statement.line))] if near else None


def _choices(function: Function) -> Iterator[tuple[int, Operation, bool]]:
    """The instructions that compare, select or jump on a condition, each with its block and whether it is a jump."""
    for number, node in function.nodes.items():
        for operation in node.operations:
            is_jump = operation is node.operations[-1] and node.block.exit in (Exit.BRANCH, Exit.TABLE)
            if operation.frames and (is_jump or _SELECTS.fullmatch(operation.name)):
                yield number, operation, is_jump


def _precedes(function: Function, number: int, tests: set[int]) -> bool:
    """Whether a block is one of `tests`, or leads to one by calls and falling through."""
    while number not in tests and function.nodes[number].block.exit in (Exit.FALL, Exit.CALL):
        if not function.graph.has_edge(number, number + 1):
            return False
        number += 1
    return number in tests
