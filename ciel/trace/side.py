"""One side's traces, with the graphs and the source branches that were read from them."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ciel.trace.blocks import Exit
from ciel.trace.branches import Sources
from ciel.trace.debuginfo import Scope
from ciel.trace.graphs import Function, functions_of, merged
from ciel.trace.reading import Readings, read
from ciel.trace.recording import PlainRun, Recording, Subject
from ciel.trace.streams import Edge, Passage

Call = tuple[str, int, str]
"""The caller, the line of the call, and the callee."""
_CONVERTS = re.compile(r"v?cvtt?[sp][sd]2(u?si|u?dq|u?qq)|fistt?p?")


@dataclass(frozen=True, eq=False)
class TracedSide:
    subject: Subject
    plain: PlainRun
    recording: Recording
    blocks: int
    arrivals: Mapping[str, Mapping[int, int]]
    """For each thread, the time at which each block first ran. Time is the count of blocks, from 1."""
    functions: tuple[Function, ...]
    readings: Readings
    calls: Mapping[Call, Mapping[int, set[int]]]
    """The blocks of each call that ran, inlined or not, by its column."""
    makes_integers: bool
    """It converted a floating-point number to an integer."""
    notes: tuple[str, ...]

    @functools.cached_property
    def scopes(self) -> list[Scope]:
        """Of the functions that ran; none without debug information."""
        entries = (function.nodes[function.entry].operations[0] for function in self.functions)
        return [operation.frames[-1].scope for operation in entries if operation.frames]

    @functools.cached_property
    def callers(self) -> Mapping[str, list[Call]]:
        """The calls of each function, by its name."""
        found = defaultdict(list)
        for call in self.calls:
            found[call[2]].append(call)
        return found

    def arrival(self, thread: str, blocks: Iterable[int]) -> float:
        times = self.arrivals.get(thread, {})
        return min((times[block] for block in blocks if block in times), default=float("inf"))


def analyse(
    subject: Subject,
    plain: PlainRun,
    recording: Recording,
    edges: Mapping[str, Mapping[Edge, Passage]],
    sources: Sources,
) -> TracedSide:
    total, functions, notes = merged(edges.values()), [], [*plain.notes, *recording.notes]
    for module in plain.modules:
        found, debug = functions_of(module, total)
        functions += found
        if debug.damaged:
            notes.append(f"the debug information of {module.name} cannot be read")
        elif module.is_own and found and not any(debug.frames(f.nodes[f.entry].block.start) for f in found):
            notes.append(f"{module.name} has no debug information; build it with -g and do not strip it")
    arrivals: dict[str, dict[int, int]] = {}
    for thread, passages in edges.items():
        ordered = sorted(passages.items(), key=lambda item: -item[1].first)
        arrivals[thread] = {block: passage.first + 1 for (_, block), passage in ordered}
    ran = (node for function in functions for node in function.nodes.values() if node.count)
    makes_integers = any(_CONVERTS.fullmatch(operation.name) for node in ran for operation in node.operations)
    readings = read(functions, sources)
    if lost := sorted({file for file, _ in readings.strays if not sources.of(file)}):
        notes.append(f"cannot read the source {lost[0]}" + (f" and {len(lost) - 1} more" if lost[1:] else ""))
    return TracedSide(
        subject,
        plain,
        recording,
        total.total(),
        arrivals,
        tuple(functions),
        readings,
        _calls(functions, total),
        makes_integers,
        tuple(notes),
    )


def _calls(functions: Iterable[Function], edges: Iterable[Edge]) -> dict[Call, dict[int, set[int]]]:
    entered = {function.entry: function.name for function in functions}
    callees = defaultdict(list)
    for origin, block in edges:
        if block in entered:
            callees[origin].append(entered[block])
    calls: dict[Call, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for function in functions:
        for number, node in function.nodes.items():
            if not node.count:
                continue
            for frames in {operation.frames for operation in node.operations}:
                for (_, callee), (position, caller) in itertools.pairwise(frames):
                    if position:
                        calls[caller.name, position.line, callee.name][position.column].add(number)
            for position, caller in node.operations[-1].frames[:1]:
                if position and node.block.exit in (Exit.CALL, Exit.JUMP):
                    for name in callees[number]:
                        calls[caller.name, position.line, name][position.column].add(number)
    return dict(calls)
