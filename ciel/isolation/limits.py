"""How many culprits a search pursues before it asks whether the difference is only rounding.

Each culprit costs about one bisection, so where rounding differs everywhere the exact set is neither cheap nor of use.
"""

MANY_CULPRITS, MOST_CULPRITS, FEW_CULPRITS = 30, 10, 3
"""In a small program, whose trials are cheap; beyond the spread; and where the exact set is unlikely to be small."""
SMALL_PROGRAM = 300
_SMALL_IF_SLOW = 40
"""Operations, in a program whose every trial is a slow build."""
LONG_TEXT = 16_000
"""Characters of source from which a build counts as slow. For a GPU it always does."""
_MANY_SITES, _MANY_HINTS, _MANY_IF_RUNS_ARE_SLOW = 150, 24, 8


def most_culprits(sites: int, hinted: int, slow_trials: bool, on_gpu: bool = False, slow_runs: bool = False) -> int:
    """For the first search, which is for identical output; 0 if it is not worth starting.

    `sites` is how many operations run, and `hinted` how many of them the bad side fuses, estimates or vectorises.
    With `slow_runs`, a trial costs about a round however little it rebuilds.
    """
    if sites <= (_SMALL_IF_SLOW if slow_trials or slow_runs else SMALL_PROGRAM):
        return MANY_CULPRITS
    if (slow_runs and hinted > _MANY_IF_RUNS_ARE_SLOW) or (sites >= _MANY_SITES and hinted > _MANY_HINTS):
        return 0
    return MOST_CULPRITS if sites <= SMALL_PROGRAM and not (on_gpu or slow_runs) else FEW_CULPRITS
