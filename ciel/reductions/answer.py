"""What `isolate` asks of this package: whether to look at the order of sums, and the result if that is the cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ciel.instrument.builder import Instrumenter
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide

_CONCURRENT = re.compile(rb"GOMP_|__kmpc_|pthread_create|thrd_create|_M_start_thread|MPI_[A-Z]|mpi_[a-z]|3tbb")


def varies_by_itself(baseline: Baseline) -> bool:
    return bool(baseline.judge.noisy or baseline.judge.unstable)


def is_split_differently(baseline: Baseline) -> bool:
    """Whether the sides may be meant to share out their work in different ways, and not only to be compiled so."""

    def traits(side: BuiltSide) -> Iterator[object]:
        configuration = side.build.compiler.configuration
        yield from (side.spec.run, configuration.env, _runtimes(side))
        flags = [*configuration.flags, *(flag for unit in side.build.units for flag in unit.flags)]
        yield {flag for flag in flags if flag.startswith("-D") and flag != "-DNDEBUG"}

    return list(traits(baseline.good)) != list(traits(baseline.bad))


def with_order(baseline: Baseline, instrument: Instrumenter, draft: Result) -> Result | None:
    """`draft` with the sums whose order makes the sides differ, or makes a side disagree with itself; or with the data
    race that does. None if neither was shown. Asking again costs nothing."""
    context, sides = baseline.context, (baseline.good, baseline.bad)
    if not any(_runtimes(side) or side.build.compiler.device for side in sides):
        return None
    unsteady = _unsteady(baseline, draft)

    def search() -> Result | None:
        from ciel.reductions.findings import described
        from ciel.reductions.search import Search
        from ciel.reductions.trials import Goal

        own = Search(baseline, instrument, unsteady, is_split_differently(baseline))
        finding = own.run([Goal.AGREEMENT] if draft.verdict == "different" else list(Goal))
        return described(replace(draft, numbers=(), sensitive=()), own, finding) if finding else None

    found: Result | None = context.shared.get(
        (with_order, draft.verdict), lambda: context.attempt("look for a sum whose order matters", search)
    )
    return found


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
