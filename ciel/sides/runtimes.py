"""Lets the outputs of sides be compared whose Fortran compilers have different runtime libraries."""

from collections.abc import Iterable

from ciel.program.build import Build
from ciel.program.job import Job
from ciel.toolchain.families import GCC
from ciel.toolchain.unit import Language

_UNFOLDED = {"FORT_FMT_RECL": str(10**9)}
"""flang folds list-directed output at 79 columns unless this says otherwise. gfortran never does."""


def _runtimes(build: Build) -> frozenset[str]:
    units = (unit for unit in build.units if unit.language is Language.FORTRAN)
    return frozenset(build.compiler_of(unit).configuration.family.name for unit in units)


def differ(job: Job, builds: Iterable[Build]) -> bool:
    """A saved output may come from any compiler."""
    return len(set(map(_runtimes, builds)) - {frozenset()}) + bool(job.expected) > 1


def variables(job: Job, build: Build) -> dict[str, str]:
    """For a run. A side first runs before the other is built, so this goes by what the user asked for."""
    may_differ = job.expected or len({(side.configuration.compiler, side.build) for side in job.sides}) > 1
    return _UNFOLDED if may_differ and not job.test and _runtimes(build) - {GCC.name} else {}
