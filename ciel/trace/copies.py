"""Reads one compiled copy of a source branch: which edges show which outcome, and what to doubt about them.

Which edge of a jump means yes follows from the arm whose code only that edge leads to.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from iced_x86 import InstructionInfoFactory, OpAccess, OpKind, Register, RegisterExt

from ciel.trace.blocks import Exit
from ciel.trace.branches import Branch, Kind, Sources, Span, holds
from ciel.trace.debuginfo import Position, Scope
from ciel.trace.evidence import Hindrance, Reading, UnreadableError
from ciel.trace.graphs import Function, Operation
from ciel.trace.instructions import COMPARES, Role
from ciel.trace.streams import Outcome, Sign

_COMBINES = re.compile(r"set.*|v?cmp[sp][sd]|v?p?movmsk.*|v?p?test(p[sd])|v?ptest|kortest.*")
_READS = (OpAccess.READ, OpAccess.COND_READ)
_PARITY = {"jp": True, "jnp": False}


def _is_work(operation: Operation) -> bool:
    """A call, a store outside the stack, or arithmetic: what a compiler does not add by itself."""
    instruction = operation.instruction
    stores = (
        instruction.op0_kind == OpKind.MEMORY and instruction.op_count > 1 and operation.name not in ("cmp", "test")
    )
    if stores and instruction.memory_base not in (Register.RSP, Register.RBP):
        return True
    return operation.name == "call" or bool(operation.category and operation.category.role is Role.ARITHMETIC)


def _deciding(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Those of a block whose results reach its last comparison, through registers."""
    last = max(index for index, operation in enumerate(operations) if operation.instruction.rflags_modified)
    factory, needed = InstructionInfoFactory(), set[int]()
    for operation in reversed(operations[: last + 1]):
        uses = factory.info(operation.instruction).used_registers()
        written = {RegisterExt.full_register(use.register) for use in uses if use.access not in _READS}
        if operation is operations[last] or written & needed:
            needed -= written
            needed |= {RegisterExt.full_register(use.register) for use in uses if use.access != OpAccess.WRITE}
            yield operation


def guards_root(function: Function, number: int) -> bool:
    """An inlined `sqrt` jumps to the library for a negative number, only to set errno."""
    node, arms = function.nodes[number], [function.nodes[after] for after in function.graph.succ[number]]
    has_root = any("sqrt" in operation.name for near in (node, *arms) for operation in near.operations)
    calls = (arm.operations[-1] for arm in arms if arm.block.exit in (Exit.CALL, Exit.JUMP))
    lines = {position[:2] for call in calls for position, _ in call.frames[:1] if position}
    return has_root and any(position and position[:2] in lines for position, _ in node.operations[-1].frames[:1])


@dataclass(frozen=True)
class _Test:
    """The blocks that one evaluation of a condition may pass: several for `&&`, or for `==` on floats."""

    head: int
    blocks: frozenset[int]
    exits: tuple[tuple[int, int], ...]


class Copy:
    """One branch in one copy of its function. `read` adds to `reading`."""

    def __init__(
        self, function: Function, sources: Sources, branch: Branch, scope: Scope, jumps: set[int], reading: Reading
    ) -> None:
        self._function, self._graph, self._nodes = function, function.graph, function.nodes
        self._sources, self._branch, self._scope, self._jumps, self._reading = sources, branch, scope, jumps, reading

    def read(self) -> None:
        self._reading.is_floating |= any(map(self._compares_floats, self._jumps))
        if self._branch.kind is Kind.SWITCH:
            raise UnreadableError(Hindrance.SWITCH)
        tests = [test for test in self._tests() if self._nodes[test.head].count]
        near = {number for test in tests for number in (*test.blocks, *(after for _, after in test.exits))}
        if any(self._nodes[number].block.start in self._function.module.unrecorded for number in near):
            raise UnreadableError(Hindrance.UNRECORDED)
        if any(self._is_merged(test) or self._has_foreign_jump(test) for test in tests):
            raise UnreadableError(Hindrance.MERGED)
        if self._branch.is_loop:
            self._read_loop(tests)
            return
        for test in tests:
            outcomes = self._by_parity(test) or self._by_arms(test)
            self._reading.signs += [Sign(after, before, outcomes[after]) for before, after in test.exits]
        self._reading.doubts += self._doubts(tests)

    def _within(self, position: Position | None, *spans: Span) -> bool:
        if not position or not position.column or self._sources.of(position.file) is not self._branch.source:
            return False
        return any(holds(span, (position.line, position.column)) for span in spans)

    def _position(self, operation: Operation) -> Position | None:
        return next((position for position, scope in operation.frames if scope is self._scope), None)

    def _operations(self, numbers: Iterable[int], *spans: Span) -> Iterator[Operation]:
        operations = (operation for number in numbers for operation in self._nodes[number].operations)
        return (operation for operation in operations if self._within(self._position(operation), *spans))

    def _code(self, numbers: set[int], span: Span, strictly: bool = False) -> set[Position | None]:
        """The positions within `span` that these blocks hold. `strictly` leaves out moves and jumps, which often just
        inherit the position of the instruction before."""
        marks = (position for number in numbers for position in self._nodes[number].statements)
        code = (operation for operation in self._operations(numbers, span) if _is_work(operation) or not strictly)
        return {*map(self._position, code), *(position for position in marks if self._within(position, span))}

    def _marks(self, numbers: Iterable[int]) -> set[Position]:
        """The statements of the branch that start in these blocks, even if the compiler computed them itself."""
        marks = (position for number in numbers for position in self._nodes[number].statements)
        return {position for position in marks if self._within(position, self._branch.extent)}

    def _owner(self, number: int) -> Branch | None:
        """The branch of this copy of the function that a block's jump belongs to."""
        frames = self._nodes[number].operations[-1].frames
        return self._sources.tested_at(frames[0].position) if frames and frames[0].scope is self._scope else None

    def _compares_floats(self, number: int) -> bool:
        operations = reversed(self._nodes[number].operations)
        return bool(COMPARES.fullmatch(next((o.name for o in operations if o.instruction.rflags_modified), "")))

    def _tests(self) -> Iterator[_Test]:
        taken: set[int] = set()
        headers = self._function.loops.keys()
        for head in sorted(self._jumps, key=self._function.order):
            if head in taken:
                continue
            blocks, todo = {head}, list(self._graph.succ[head])
            while todo:
                number = todo.pop()
                if number in blocks or number in headers or not blocks.issuperset(self._graph.pred[number]):
                    continue
                if self._may_join(number):
                    blocks.add(number)
                    todo += self._graph.succ[number]
            while idle := {n for n in blocks - self._jumps if blocks.isdisjoint(set(self._graph.succ[n]) - {head})}:
                blocks -= idle
            taken |= blocks
            edges = self._graph.out_edges(sorted(blocks))
            yield _Test(head, frozenset(blocks), tuple((a, b) for a, b in edges if b not in blocks or b == head))

    def _may_join(self, number: int) -> bool:
        """Whether a block can lie inside one evaluation of the condition."""
        branch, node = self._branch, self._nodes[number]
        if node.block.exit is Exit.BRANCH and self._owner(number) and number not in self._jumps:
            return self._within(self._position(node.operations[-1]), *branch.tests)
        if number not in self._jumps and any(self._operations([number], branch.yes, branch.no)):
            return False
        positions = (self._position(operation) for operation in node.operations if _is_work(operation))
        return all(self._within(position, *branch.tests) for position in positions)

    def _is_merged(self, test: _Test) -> bool:
        """Two conditions can become one jump on their combined values, which stands at either's position."""
        for number in test.blocks & self._jumps:
            operations = self._nodes[number].operations
            flags = next((o for o in reversed(operations) if o.instruction.rflags_modified), None)
            if flags and COMPARES.fullmatch(flags.name):
                if not flags.frames or not flags.frames[0].position:  # the compiler made it, or made one of two
                    return True
                operations = (flags,)
            elif not self._branch.is_compound and sum(bool(_COMBINES.fullmatch(o.name)) for o in operations) > 1:
                return True
            for operation in operations:
                if COMPARES.fullmatch(operation.name) or _COMBINES.fullmatch(operation.name):
                    other = self._sources.tested_at(self._position(operation))
                    if other and other is not self._branch and self._branch not in other.ancestors:
                        return True
                    if other and other is not self._branch and not holds(self._branch.tests[0], other.start):
                        return True
        return False

    def _has_foreign_jump(self, test: _Test) -> bool:
        """A test that an optimiser lifts out of an arm, or adds to one, can take the position of the one before it."""
        if not self._scope.is_optimised or self._branch.if_finite is not None:
            return False
        return self._terms(test) > self._branch.terms

    def _terms(self, test: _Test) -> int:
        """How many jumps it has, less those that one comparison or square root needs besides."""
        numbers = (number for number in test.blocks & self._jumps if not guards_root(self._function, number))
        return sum(self._nodes[number].operations[-1].name not in _PARITY for number in numbers)

    def _by_parity(self, test: _Test) -> dict[int, Outcome] | None:
        """A jump on parity after comparing two floats is a test for NaN, which needs no arms to be read."""
        node = self._nodes[test.head]
        on_nan = _PARITY.get(node.operations[-1].name)
        if (
            self._branch.if_finite is None
            or on_nan is None
            or len(test.blocks) > 1
            or "nan" not in self._branch.condition
        ):
            return None
        is_nan = {after: (self._nodes[after].block.start == node.block.target) == on_nan for _, after in test.exits}
        return {after: Outcome(nan != self._branch.if_finite) for after, nan in is_nan.items()}

    def _by_arms(self, test: _Test) -> dict[int, Outcome]:
        branch, function = self._branch, self._function
        # Code that runs before the test shows nothing, though it may have been lifted from an arm.
        stops = {*self._jumps, *test.blocks, function.join_after(test.head, test.blocks)}
        reached = {
            after: {number for number in function.reach(after, stops) if not function.dominates(number, test.head)}
            for _, after in test.exits
        }
        groups = {after: self._destination(after) for after in reached}
        if len(set(groups.values())) < 2:
            raise UnreadableError(Hindrance.NO_ARMS)
        common = set.intersection(*reached.values())
        header = function.loop_around(test.head)
        stays = {after: header is not None and after in function.loops[header] for after in reached}
        votes: dict[int, set[Outcome]] = {group: set() for group in groups.values()}
        arms = ((Outcome.YES, branch.yes), (Outcome.NO, branch.no))
        own = {after: blocks - common for after, blocks in reached.items()}
        strictly = any(self._code(blocks, span, True) for blocks in own.values() for _, span in arms)
        shown: dict[int, set[tuple[Outcome, Position | None]]] = {group: set() for group in votes}
        for after, blocks in own.items():
            shown[groups[after]] |= {
                (outcome, at) for outcome, span in arms for at in self._code(blocks, span, strictly)
            }
        # Each way may hold the same code: a tail that the arms share, or a capture, which gcc places at its first use.
        shared = set.intersection(*shown.values())
        if not all(code - shared for code in shown.values()):
            shared = set()
        for after in own:
            votes[groups[after]] |= {outcome for outcome, _ in shown[groups[after]] - shared}
            if branch.leaves and len(set(stays.values())) == 2 and self._is_in_own_loop(test):
                votes[groups[after]].add(Outcome.NO if stays[after] else Outcome.YES)
        cast = set.union(*votes.values())
        silent = [group for group, found in votes.items() if not found]
        if len(cast) == 1 and len(silent) == 1:
            votes[silent[0]] = {Outcome(not min(cast))}
        if any(len(found) != 1 for found in votes.values()) or len(set.union(*votes.values())) != 2:
            raise UnreadableError(Hindrance.NO_ARMS)
        return {after: min(votes[group]) for after, group in groups.items()}

    def _destination(self, number: int) -> int:
        """Past a block that only jumps, unless that is all there is to an arm."""
        node, after = self._nodes[number], list(self._graph.succ[number])
        is_empty = len(after) == 1 and all(operation.name in ("jmp", "nop", "fstp") for operation in node.operations)
        is_arm = any(self._code({number}, span) for span in (self._branch.yes, self._branch.no))
        return after[0] if is_empty and not is_arm else number

    def _is_in_own_loop(self, test: _Test) -> bool:
        """Whether the machine loop around the test is the source's loop around the branch."""
        loop, header = self._branch.loop, self._function.loop_around(test.head)
        if loop is None or header is None:
            return False
        body = self._function.loops[header]
        owners = {self._owner(number) for number in body if not body.issuperset(self._graph.succ[number])}
        if not owners.isdisjoint(loop.ancestors):
            return False
        return loop in owners or any(owner and owner.has_exit and owner.loop is loop for owner in owners)

    def _doubts(self, tests: Sequence[_Test]) -> Iterator[Hindrance]:
        branch = self._branch
        if len(tests) > 1 or any(map(self._repeats, tests)):
            yield Hindrance.COPIED
        elif branch.loop and not all(map(self._is_in_own_loop, tests)):
            yield Hindrance.MOVED
        marked = self._function.statement_blocks.get(branch.extent[0], set()) & self._function.blocks_run[self._scope]
        if not all(any(self._leads_to(number, test) for test in tests) for number in marked if self._marks([number])):
            yield Hindrance.PARTLY
        controllers = {number for test in tests for number in self._function.controllers(test.head) - test.blocks}
        if not all(self._may_skip(number) for number in controllers if self._nodes[number].block.exit is Exit.BRANCH):
            yield Hindrance.BYPASSED
        if branch.leaves and self._scope.is_optimised and any(map(self._follows_rest, tests)):
            yield Hindrance.ROTATED

    def _may_skip(self, number: int) -> bool:
        """Whether the source too lets a block's jump skip the branch. If not, the compiler knew the outcome on one
        of its paths, as after `x = missing ? 0 : y`. The jump may stand in a caller that the branch is inlined in."""
        calls = {scope.parent: scope.call for scope in self._scope.chain}
        for position, scope in self._nodes[number].operations[-1].frames:
            if scope is self._scope:
                owner = self._owner(number)
                return bool(owner and (owner.has_exit or owner in (self._branch, *self._branch.ancestors)))
            if call := calls.get(scope):
                owner = self._sources.tested_at(position)
                is_around = owner and (owner.has_exit or holds(owner.extent, (call.line, call.column)))
                return bool(is_around) or self._sources.is_installed(call.file)
        return True

    def _follows_rest(self, test: _Test) -> bool:
        """Whether each turn of the loop starts with the code after `if (...) break;`, so that the first test is gone.
        Arithmetic that the test does not need may only have been lifted above it."""
        function, header = self._function, self._function.loop_around(test.head)
        earlier = (n for n in function.loops[header] if function.dominates(n, test.head)) if header else ()
        work = [operation for operation in self._operations(earlier, self._branch.no) if _is_work(operation)]
        if any(not (o.category and o.category.role is Role.ARITHMETIC) for o in work):
            return True
        return self._compares_floats(test.head) and any(o in work for o in _deciding(self._nodes[test.head].operations))

    def _leads_to(self, number: int, test: _Test) -> bool:
        function = self._function
        is_ahead = number in test.blocks or function.dominates(number, test.head)
        return is_ahead and function.loop_around(number) == function.loop_around(test.head)

    def _repeats(self, test: _Test) -> bool:
        """Whether it may hold several evaluations, as in an unrolled loop."""
        leaving = (self._nodes[number].operations[-1] for number in {before for before, _ in test.exits})
        places = Counter(self._position(jump) for jump in leaving if jump.name not in _PARITY)
        return max(places.values(), default=0) > 1 and not self._branch.is_compound

    def _read_loop(self, tests: Sequence[_Test]) -> None:
        """An iteration is counted where the body starts, since a compiler may know the first test's answer."""
        function, branch = self._function, self._branch
        closing = {test: header for test in tests if (header := self._closed_by(test)) is not None}
        guards = [test for test in tests if test not in closing]
        if not closing and len(guards) == 1:
            guarded = {h for test in self._tests() if (h := self._closed_by(test)) is not None}
            closing = {test: min(guarded) for test in self._tests() if len(guarded) == 1 and self._closed_by(test)}
        if not closing:
            raise UnreadableError(Hindrance.NO_LOOP)
        if len(closing) > 1 or len(guards) > 1:
            raise UnreadableError(Hindrance.SEVERAL_LOOPS)
        ((test, header),) = closing.items()
        body = function.loops[header]
        if self._surrounds_body(test, body):
            raise UnreadableError(Hindrance.ROTATED)
        untested = function.reach(header, {*test.blocks, *(self._nodes.keys() - body)})
        if not untested.isdisjoint(self._graph.pred[header]):  # an inner loop may start at the same block
            raise UnreadableError(Hindrance.BYPASSED)
        onward = [(before, after) for before, after in test.exits if after in body]
        later = set().union(*(function.reach(after, {header}) & body for _, after in onward))
        signs = [
            Sign(after, before, Outcome.NO if before in test.blocks else Outcome.LEFT)
            for before, after in self._graph.out_edges(body)
            if after not in body
        ]
        if self._tests_first(body - later, later):
            # A first iteration with nothing to do can be skipped by entering the loop at its end.
            if guards or any(self._operations(body - later, branch.step)):
                raise UnreadableError(Hindrance.ROTATED)
            signs += [Sign(after, before, Outcome.YES) for before, after in onward]
        elif not guards and self._runs_ahead(test, header):
            raise UnreadableError(Hindrance.ROTATED)
        else:
            signs.append(Sign(header, 0, Outcome.YES))
        for guard in guards:
            skips = [edge for edge in guard.exits if header not in function.reach(edge[1], guard.blocks)]
            if branch.kind is Kind.DO or not 0 < len(skips) < len(guard.exits):
                raise UnreadableError(Hindrance.SEVERAL_LOOPS)
            signs += [Sign(after, before, Outcome.NO) for before, after in skips]
        self._reading.signs += signs
        self._reading.doubts += self._loop_doubts(test, body)
        if self._scope.is_optimised and not guards and self._terms(test) < branch.terms:
            # A term is gone once the compiler has worked out the iterations in which it matters.
            self._reading.doubts.append(Hindrance.PEELED)

    def _surrounds_body(self, test: _Test, body: frozenset[int]) -> bool:
        """`while (a && b) c;` often becomes `b`, `c`, `a`. A light `c` then passes for a part of the test."""
        if self._terms(test) < 2 or not self._scope.is_optimised or self._branch.kind is Kind.DO:
            return False
        is_light = not any(map(_is_work, self._operations(body, self._branch.yes)))
        return is_light or bool(self._code(set(test.blocks) - {test.head}, self._branch.yes))

    def _runs_ahead(self, test: _Test, header: int) -> bool:
        """Whether a body with no side effect may be computed before the test that allows it, and so once too often.
        It is not if the test compares what the body has just computed."""
        branch, operations = self._branch, self._nodes[header].operations
        if branch.kind is Kind.DO or header != test.head or not self._compares_floats(header):
            return False
        inside = [o for o in operations if _is_work(o) and self._within(self._position(o), branch.yes, branch.step)]
        if any(not (o.category and o.category.role is Role.ARITHMETIC) for o in inside):
            return False
        return not any(operation in inside for operation in _deciding(operations))

    def _closed_by(self, test: _Test) -> int | None:
        """The header of the machine loop that the test can end, unless that is a loop around this one."""
        header = self._function.loop_around(test.head)
        if header is None or all(after in self._function.loops[header] for _, after in test.exits):
            return None
        body = self._function.loops[header]
        others = (self._owner(number) for number in body if not body.issuperset(self._graph.succ[number]))
        return header if set(self._branch.ancestors).isdisjoint(others) else None

    def _tests_first(self, earlier: Iterable[int], later: Iterable[int]) -> bool:
        """Whether the body runs after the test in each turn of the machine loop, rather than before it."""
        parts = [list(self._operations(numbers, self._branch.yes)) for numbers in (earlier, later)]
        before, after = (any(_is_work(o) or o.instruction.is_jcc_short_or_near for o in part) for part in parts)
        if not (before or after):
            before, after = (any(o.name not in ("jmp", "nop") for o in part) for part in parts)
        if before == after or (after and self._branch.kind is Kind.DO):
            raise UnreadableError(Hindrance.ROTATED)
        return after

    def _loop_doubts(self, test: _Test, body: frozenset[int]) -> Iterator[Hindrance]:
        inside = list(self._operations(body, self._branch.yes))
        rest = self._function.blocks_run[self._scope] - body
        if any(self._within(position, self._branch.yes) for position in self._marks(rest) & self._marks(body)):
            yield Hindrance.PEELED
        work = {(operation.frames, operation.name) for operation in inside if _is_work(operation)}
        if any((o.frames, o.name) in work for o in self._operations(rest, self._branch.yes)):
            yield Hindrance.PEELED
        if self._repeats(test):
            yield Hindrance.COPIED
        if not self._reading.is_floating and any(o.category and o.category.packed for o in inside):
            yield Hindrance.VECTORISED
