"""The control-flow graph of each machine function that ran, with its counts and its instructions' origins."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import networkx as nx  # type: ignore[import-untyped, unused-ignore]
from iced_x86 import Instruction

from ciel.trace.blocks import Block, Code, Exit
from ciel.trace.debuginfo import DebugInfo, Frame, Position, Scope
from ciel.trace.instructions import Category, category, mnemonic
from ciel.trace.recording import Module
from ciel.trace.streams import Edge, Passage

Graph: TypeAlias = nx.DiGraph
OUTSIDE = 0
"""Stands for the caller, as the root of a graph."""
_NO_RETURN = re.compile(
    r"_?exit|_Exit|quick_exit|abort|errx?|.*longjmp.*|pthread_exit|__(assert|stack_chk|chk)_fail|_Unwind_Resume"
    r"|__cxa_(re)?throw.*|_ZSt\d+(__throw_|terminate|__glibcxx_assert).*|_gfortran_(\w+_)?(stop|error).*"
)


@dataclass(frozen=True, slots=True)
class Operation:
    instruction: Instruction
    name: str
    category: Category | None
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class Node:
    block: Block
    count: int
    operations: tuple[Operation, ...]
    statements: tuple[Position, ...]

    @property
    def mix(self) -> Counter[str]:
        return Counter(operation.category.label for operation in self.operations if operation.category)


@dataclass(frozen=True, eq=False)
class Function:
    """Nodes are the numbers that blocks have in a trace. Each edge has a `count`; a call's leads to its return."""

    name: str
    module: Module
    entry: int
    nodes: Mapping[int, Node]
    graph: Graph
    _controls: dict[int | None, Graph] = field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def _subtrees(self) -> dict[int, range]:
        """For each block, the places of those that it dominates in a walk of the dominator tree."""
        rooted = nx.DiGraph(self.graph.edges)
        sources = (number for number in self.nodes if not self.graph.in_degree(number))
        rooted.add_edges_from((OUTSIDE, number) for number in (self.entry, *sources))
        parents = nx.immediate_dominators(rooted, OUTSIDE)
        tree = nx.DiGraph((parent, number) for number, parent in parents.items() if number != OUTSIDE)
        order = list(nx.dfs_preorder_nodes(tree, OUTSIDE))
        sizes = Counter(order)
        for number in reversed(order[1:]):
            sizes[parents[number]] += sizes[number]
        return {number: range(place, place + sizes[number]) for place, number in enumerate(order)}

    def dominates(self, first: int, second: int) -> bool:
        """Whether every path to `second` passes `first`."""
        return self.order(second) in self._subtrees.get(first, ())

    def order(self, number: int) -> int:
        """A block comes after those that dominate it."""
        return self._subtrees[number].start if number in self._subtrees else -1

    @functools.cached_property
    def _joins(self) -> dict[int, int]:
        backward = nx.DiGraph((after, before) for before, after in self.graph.edges)
        backward.add_node(OUTSIDE)
        backward.add_edges_from((OUTSIDE, number) for number in self.nodes if not self.graph.out_degree(number))
        return dict(nx.immediate_dominators(backward, OUTSIDE))

    def join_after(self, number: int, passed: Collection[int]) -> int:
        """The first block beyond `passed` in which all paths from one of them meet."""
        while number in passed:
            number = self._joins.get(number, OUTSIDE)
        return number

    @functools.cached_property
    def blocks_run(self) -> dict[Scope, set[int]]:
        """The blocks that ran and hold code of each scope, or of what is inlined into it."""
        found = defaultdict(set)
        for number, node in self.nodes.items():
            for scope in {scope for operation in node.operations for _, scope in operation.frames if node.count}:
                found[scope].add(number)
        return dict(found)

    @functools.cached_property
    def statement_blocks(self) -> dict[tuple[int, int], set[int]]:
        """By line and column, in any file, the blocks in which a statement starts."""
        found = defaultdict(set)
        for number, node in self.nodes.items():
            for position in node.statements:
                found[position.line, position.column].add(number)
        return dict(found)

    @functools.cached_property
    def loops(self) -> dict[int, frozenset[int]]:
        """The natural loops by their headers, smaller ones first."""
        components = nx.strongly_connected_components(self.graph)
        cycle = {number: index for index, component in enumerate(components) for number in component}
        bodies: dict[int, set[int]] = {}
        for latch, header in self.graph.edges:
            if cycle[latch] == cycle[header] and self.dominates(header, latch):
                body, todo = bodies.setdefault(header, {header}), [latch]
                while todo:
                    if (number := todo.pop()) not in body:
                        body.add(number)
                        todo += self.graph.pred[number]
        return {header: frozenset(body) for header, body in sorted(bodies.items(), key=lambda item: len(item[1]))}

    def loop_around(self, number: int) -> int | None:
        """The header of the innermost one."""
        return next((header for header, body in self.loops.items() if number in body), None)

    def controllers(self, number: int) -> set[int]:
        """The blocks whose jumps decided in this run, directly or through each other, whether a block ran: at all, or
        in one turn of its loop."""
        graphs = (self._control(None), self._control(self.loop_around(number)))
        return {found for graph in graphs if number in graph for found in nx.descendants(graph, number)}

    def _control(self, header: int | None) -> Graph:
        """Control dependence in the whole function, or in one turn of the loop with a header."""
        if header not in self._controls:
            edges = self.graph.out_edges(self.nodes if header is None else self.loops[header], data="count")
            backward = nx.DiGraph((OUTSIDE if b == header else b, a) for a, b, count in edges if count)
            ends = [number for number in backward if number != OUTSIDE and not backward.in_degree(number)]
            backward.add_node(OUTSIDE)
            backward.add_edges_from((OUTSIDE, number) for number in ends)
            self._controls[header] = nx.DiGraph(nx.dominance_frontiers(backward, OUTSIDE))
        return self._controls[header]

    def reach(self, start: int, stops: Iterable[int]) -> set[int]:
        """The blocks that can follow `start`, and itself, without entering one of `stops`."""
        barred, found, todo = set(stops), set(), [start]
        while todo:
            if (number := todo.pop()) not in found and number not in barred:
                found.add(number)
                todo += self.graph.succ[number]
        return found


def functions_of(module: Module, edges: Mapping[Edge, int]) -> tuple[list[Function], DebugInfo]:
    counts: Counter[int] = Counter()
    followers = defaultdict(list)
    for (origin, number), times in edges.items():
        counts[number] += times
        followers[origin].append(number)
    code = module.code
    parts: dict[int, dict[int, Block]] = defaultdict(dict)
    for number, block in enumerate(code.blocks, module.first_number):
        parts[block.part][number] = block
    ran = [start for start, blocks in parts.items() if any(counts[number] for number in blocks)]
    debug = DebugInfo(module.path, module.name, ran)
    # A compiler moves rare paths to a part of their own, which shares its function's scope.
    owners: dict[object, list[int]] = defaultdict(list)
    for start in parts:
        owners[frames[-1].scope if (frames := debug.frames(start)) else start].append(start)
    returns = functools.cache(lambda target: _returns(code, parts.get(target), target))
    functions = []
    for starts in owners.values():
        blocks = {number: block for start in starts for number, block in parts[start].items()}
        if not any(counts[number] for number in blocks):
            continue
        numbers = {block.start: number for number, block in blocks.items()}
        graph: Graph = nx.DiGraph()
        graph.add_nodes_from(blocks)
        for number, block in blocks.items():
            if block.exit is Exit.CALL:
                if (after := numbers.get(block.end)) and returns(block.target):
                    graph.add_edge(number, after, count=min(counts[number], counts[after]))
                continue
            known = [numbers.get(address, OUTSIDE) for address in _successors(block)]
            for after in followers[number] if block.exit is Exit.TABLE else known:
                if after in blocks:
                    graph.add_edge(number, after, count=edges.get((number, after), 0))
        start = min(starts, key=lambda start: ".cold" in code.binary.names.get(start, ""))
        # Padding falls into the next block, and would pass for another way into a loop.
        live = nx.bfs_layers(graph, [number for number in blocks if counts[number]])
        graph.remove_nodes_from(blocks.keys() - {number for layer in live for number in layer} - {numbers[start]})
        nodes = {number: _node(code, debug, blocks[number], counts[number]) for number in graph}
        frames = debug.frames(start)
        name = frames[-1].scope.name if frames else code.binary.names.get(start, f"{module.name}+{start:#x}")
        functions.append(Function(name, module, numbers[start], nodes, graph))
    return functions, debug


def merged(threads: Iterable[Mapping[Edge, Passage]]) -> Counter[Edge]:
    total: Counter[Edge] = Counter()
    for edges in threads:
        total.update({edge: passage.times for edge, passage in edges.items()})
    return total


def _successors(block: Block) -> list[int]:
    falls, jumps = block.exit in (Exit.FALL, Exit.BRANCH), block.exit in (Exit.JUMP, Exit.BRANCH)
    return [block.end] * falls + [block.target] * jumps


def _node(code: Code, debug: DebugInfo, block: Block, count: int) -> Node:
    operations = tuple(
        Operation(found, mnemonic(found), category(found), debug.frames(found.ip))
        for found in code.instructions(block.start, block.end)
    )
    return Node(block, count, operations, tuple(debug.statements(block.start, block.end)))


def _returns(code: Code, blocks: Mapping[int, Block] | None, target: int) -> bool:
    if blocks:
        jumps = {block.target for block in blocks.values() if block.exit in (Exit.JUMP, Exit.BRANCH)}
        leaves = jumps - {block.start for block in blocks.values()}
        return bool(leaves) or any(block.exit in (Exit.RETURN, Exit.TABLE) for block in blocks.values())
    stub = (found for found in code.instructions(target, target + 12) if found.is_jmp_near_indirect)
    name = next((code.binary.imports.get(found.ip_rel_memory_address, "") for found in stub), "")
    return not _NO_RETURN.fullmatch(name)
