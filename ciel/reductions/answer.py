"""What `isolate` asks of this package: whether to look at the order of sums, and the result if that is the cause."""

import re
from collections.abc import Iterator, Sequence

from ciel.instrument.builder import Instrumenter
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.compiler import Compiler

_CONCURRENT = re.compile(rb"GOMP_|__kmpc_|pthread_create|thrd_create|_M_start_thread|MPI_[A-Z]|mpi_[a-z]|3tbb")


def is_split_differently(baseline: Baseline) -> bool:
    """Whether the sides may be meant to share out their work in different ways, and not only to be compiled so."""

    def traits(side: BuiltSide) -> Iterator[object]:
        configuration = side.build.compiler.configuration
        yield from (side.spec.run, configuration.env, _runtimes(side))
        flags = [*configuration.flags, *(flag for unit in side.build.units for flag in unit.flags)]
        yield {flag for flag in flags if flag.startswith("-D") and flag != "-DNDEBUG"}

    return list(traits(baseline.good)) != list(traits(baseline.bad))


def shares_out_work(baseline: Baseline) -> bool:
    """Whether a side starts threads or reaches other processes."""
    return bool(_runtimes(baseline.good) or _runtimes(baseline.bad))


def with_order(baseline: Baseline, instrument: Instrumenter, draft: Result) -> Result | None:
    """`draft` with the sums whose order makes the sides differ, or makes a side disagree with itself; or with the data
    race that does. None if neither was shown. The verdict stays the draft's if they are only a part of the cause."""
    context, sides = baseline.context, (baseline.good, baseline.bad)
    if not shares_out_work(baseline) and not _has_kernel_sums(baseline, instrument):
        return None
    unsteady, split_differs = _unsteady(baseline, draft), is_split_differently(baseline)
    compilers = [side.build.compiler for side in sides]
    flags_matter = any(compiler.strict_flags for compiler in compilers) and _differ_in_flags(*compilers)

    def search() -> Result | None:
        from ciel.reductions.findings import described
        from ciel.reductions.probe import Inventory
        from ciel.reductions.search import Search
        from ciel.reductions.trials import Goal, Trials

        inventory = Inventory(instrument)
        attempts = [(False, list(Goal) if unsteady else [Goal.AGREEMENT])]
        if flags_matter and split_differs and not unsteady:
            attempts.append((True, [Goal.AGREEMENT]))
        for strict, goals in attempts:
            own = Search(Trials(baseline, instrument, inventory, unsteady, strict), split_differs)
            finding = own.run(goals)
            if not finding:
                break
            if result := described(draft, own, finding):
                return result
        return None

    found: Result | None = context.shared.get(
        (with_order, draft.verdict), lambda: context.attempt("look for a sum whose order matters", search)
    )
    return found


def _differ_in_flags(good: Compiler, bad: Compiler) -> bool:
    first, second = good.configuration, bad.configuration
    return (first.compiler, first.flags) != (second.compiler, second.flags)


def _has_kernel_sums(baseline: Baseline, instrument: Instrumenter) -> bool:
    """Of the sums on a GPU only atomics can be rewritten, so a program with none is spared the builds."""
    compilers = [side.build.compiler for side in (baseline.good, baseline.bad)]
    if not any(compiler.uses_gpu for compiler in compilers):
        return any(compiler.device for compiler in compilers)
    instrument.read()
    readings = instrument.readings[baseline.bad].values()
    return any("tomicAdd" in file.text for reading in readings for file in reading.parsed.files.values())


def _runtimes(side: BuiltSide) -> frozenset[bytes]:
    """What its objects call to start threads or to reach other processes."""
    found: frozenset[bytes] = side.context.shared.get(
        (_runtimes, side),
        lambda: frozenset(
            name[:4] for path in side.build.objects.values() for name in _CONCURRENT.findall(path.read_bytes())
        ),
    )
    return found


def _unsteady(baseline: Baseline, draft: Result) -> Sequence[BuiltSide]:
    """Where a side changes in more than numbers, the judge does not say which."""
    sides = baseline.good, baseline.bad
    if baseline.judge.erratic or (draft.verdict == "unstable" and not baseline.judge.noisy):
        return sides
    return [side for side in sides if any(noisy.side == side.name for noisy in baseline.judge.noisy)]
