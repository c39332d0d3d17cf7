"""Both sides' values for a culprit in a vectorised loop, where capturing would undo the vectorisation."""

import re
from pathlib import Path

from ciel import result
from ciel.errors import BuildError
from ciel.explain import numbers
from ciel.explain.evidence import Case
from ciel.explain.numbers import TYPES, Value
from ciel.explain.partings import Parting, Which, nearer
from ciel.explain.watching import watch_value
from ciel.instrument.builder import Instrumenter
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Format, ParsedUnit

_SOURCE = Path(__file__).with_name("native") / "vector_call.c"
_INSTRUCTION_SETS = {"b": (16, "-msse2"), "c": (32, "-mavx"), Format.DOUBLE: (32, "-mavx2"), "e": (64, "-mavx512f")}
_MOST_CALLS = 1000


def vector_parting(case: Case, side: BuiltSide) -> Parting | None:
    """Gives the operands that the other side saw to the vector function that `side` calls."""
    view, other = next(pair for pair in case.pairs if pair[0].name == side.name)
    records = other.records[:_MOST_CALLS]
    symbol = view.shows(rf"\b_ZGV[bcde]N\d+v{{1,2}}_{case.site.operation}f?\b")
    if not case.group or not symbol or not records or not re.search(f"[0-9]v{{{len(records[0].leaves)}}}_", symbol):
        return None
    kind = Format.FLOAT if symbol.endswith(f"{case.site.operation}f") else Format.DOUBLE
    size, flag = _INSTRUCTION_SETS[symbol[4]]
    macros = {"FUNCTION": symbol, "REAL": TYPES[kind], "BYTES": size, "OPERANDS": len(records[0].leaves)}
    compiler, runner = side.build.compiler, side.context.runner
    program = runner.folder("vector") / "call"
    try:
        made = compiler.support_object(_SOURCE, flag, *(f"-D{name}={value}" for name, value in macros.items()))
        compiler.link([made], program, program.parent, ["-lmvec"])
    except BuildError:
        return None
    run = runner.run([program, *(value.text for record in records for value in record.leaves)], timeout=10)
    for record, word in zip(records, run.stdout.decode().split() if run.ok else (), strict=False):
        value = Value(kind, float.fromhex(word))
        if record.result.kind == kind and not numbers.same(value.real, record.result.real):
            good, bad = (record.result, value) if view.name is Which.BAD else (value, record.result)
            return Parting(case.group, record.leaves, good, bad, view.name)
    return None


def reduction_parting(
    baseline: Baseline, instrument: Instrumenter, unit: ParsedUnit, case: Case
) -> result.Parting | None:
    """The accumulator as it is first read after the loop, also with the reduction done in the wider type."""
    site = case.site
    loop = next((region for region in reversed(site.regions) if region[0] == "loop"), None)
    inside = [item.span[1] for item in unit.sites if item.file == site.file and loop in item.regions]
    for variable in unit.variables:
        spans = (write.whole if write.operator else write.value.core for write in variable.writes)
        later = [read for read in variable.reads if read[0] >= max(inside, default=0)]
        if loop and variable.file == site.file and site.span in spans and later:
            break
    else:
        return None
    wide = frozenset({instrument.catalogue.numbers[site.key]})
    runs = (baseline.good, frozenset[int]()), (baseline.bad, frozenset[int]()), (baseline.good, wide)
    seen = baseline.context.runner.map(lambda run: watch_value(baseline, instrument, site, min(later), *run), runs)
    if len({len(values) for values in seen}) > 1 or not all(v.is_finite for row in seen for v in row):
        return None
    # Threads may reach the read in any order, and the three values of one reduction lie close together.
    for good, bad, precise in zip(*(sorted(values, key=lambda value: value.real) for values in seen), strict=True):
        if good.bits != bad.bits:
            return result.Parting(
                formula="",
                operands=(),
                type=TYPES[bad.kind],
                good=good.text,
                bad=bad.text,
                ulps=numbers.ulps(good.real, bad.real, bad.kind),
                precise=precise.text,
                nearer=nearer(precise, good, bad),
            )
    return None
