"""How many culprits a search pursues before it asks whether the difference is only rounding.

Each culprit costs about one bisection, so where rounding differs everywhere the exact set is neither cheap nor of use.
"""

MANY_CULPRITS, MOST_CULPRITS, FEW_CULPRITS = 30, 10, 3
"""In a small program, whose trials are cheap; beyond the spread; and where the exact set is unlikely to be small."""
SMALL_PROGRAM = 300
_SMALL_KERNELS = 40
"""Operations, in a GPU program whose every trial is a build."""
_MANY_HINTS = 24


def most_culprits(sites: int, hinted: int, slow_trials: bool) -> int:
    """For the first search, which is for identical output; 0 if it is not worth starting.

    `sites` is how many operations run, and `hinted` how many of them the bad side fuses, estimates or vectorises.
    """
    if sites <= (_SMALL_KERNELS if slow_trials else SMALL_PROGRAM):
        return MANY_CULPRITS
    return FEW_CULPRITS if hinted <= _MANY_HINTS else 0
