"""Taps for the project's calls into header libraries, and for its own arithmetic beside them.

    y.noalias() = a * x;        becomes, in short,
    result(7, changed(7, 1, y.noalias()) = input(7, 2, a * x));

native/objects.h has those functions. They compare a hash of each input with the good side's, and give the good side's
numbers in place of what the call returns or changes.
"""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.explain.groups import is_arithmetic
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.promote.edits import Edit, Layer, Wrap
from ciel.source.calls import Call
from ciel.source.model import Form, ParsedUnit, Site
from ciel.source.ownership import is_vendored
from ciel.source.text import Span
from ciel.toolchain.compiler import Compiler
from ciel.values.taps import NUMBER, Tapped

_NATIVE = Path(__file__).with_name("native")
HEADER = _NATIVE / "objects.h"
_SOURCES = ("objects.c", "reached.c")
_SPACE = " ::ciel_objects::"


@dataclass(frozen=True)
class ObjectSupport(Probe):
    """What the taps need of each unit that has some, and the line tables from which `via` is read."""

    fields: Sequence[str]

    def change(self, target: Target, points: Points) -> Change:
        if not target.reading:
            return Change()
        if target.reading.dialect.is_c:
            return Change(flags=("-g1",))
        listed = "".join(f"X({name})" for name in self.fields)
        return Change(defines=(f"CIEL_FIELDS(X)={listed}",), flags=("-g1", "-fno-access-control"))

    def runtime(self, compiler: Compiler) -> Runtime:
        own = [compiler.support_object(_NATIVE / name, "-O2", "-std=gnu11") for name in _SOURCES]
        return Runtime([*own, *Tapped((), frozenset()).runtime(compiler).objects])  # also for a build with no tap


class SlowToBuild(Probe):
    """Changes nothing, but spares the builds that would find which edit of a line does not compile."""

    is_slow_to_build = True

    def change(self, target: Target, points: Points) -> Change:
        return Change()


def edits_of(call: Call) -> Iterator[Edit]:
    """One stretch of text can be a call, then an expression that is evaluated, and then another call's input."""
    if call.evaluates_to:
        before = f" ({_SPACE}evaluate<{call.evaluates_to} >({NUMBER}, "
        yield Wrap(call.span, before, f",{_SPACE}rank<2>()))", Layer.CONVERSION)
        return
    for part, span in enumerate(sorted({*call.inputs, *call.changed}), 1):
        function = "input" if span not in call.changed else "updated" if span in call.inputs else "changed"
        yield Wrap(span, f"{_SPACE}{function}({NUMBER}, {part}, ", ")", Layer.OPERAND)
    if call.declares:
        name, statement = call.declares
        yield Wrap(statement, "", f"{_SPACE}declared({NUMBER}, {name});")
    elif call.is_void:
        yield Wrap(call.span, " (", f",{_SPACE}finished({NUMBER}))")
    else:
        yield Wrap(call.span, f"{_SPACE}result({NUMBER}, ", ")")


def own_arithmetic(unit: ParsedUnit) -> Iterator[Call]:
    """Each whole expression of two operations or more. Only its ends are tapped, so it is still fused or regrouped."""
    by_file: dict[str, dict[Span, Site]] = collections.defaultdict(dict)
    for site in unit.sites:
        if is_arithmetic(site) and site.regions and not site.constexpr and not is_vendored(site.file):
            by_file[site.file][site.span] = site
    for sites in by_file.values():
        inner = {operand.core for site in sites.values() for operand in site.operands}
        for root in (site for span, site in sites.items() if span not in inner):
            steps, leaves = [root], []
            for step in steps:  # grows as it goes
                steps += [sites[operand.core] for operand in step.operands if operand.core in sites]
                leaves += [item.span for item in step.operands if item.core not in sites and not item.is_literal]
            changed = tuple(step.operands[0].span for step in steps if step.form is Form.COMPOUND)
            if len(steps) > 1 and leaves:
                yield Call(root.file, root.span, root.function, "", tuple(leaves), changed)
