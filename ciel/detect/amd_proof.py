"""Shows that traps work on this GPU before the user's program is trusted to be free of them.

A small program raises each exception on purpose. It goes through the same compiler, edits and debugger as the user's.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ciel.detect.amd_build import TrappingBuild
from ciel.detect.amd_session import Session
from ciel.errors import CielError
from ciel.program.build import Build
from ciel.program.direct import DirectBuild
from ciel.program.job import Job
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit
from native_detectors.amd import NATIVE
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.machine import Cause
from native_detectors.amd.search import kind_of
from native_detectors.record import Kind

_SECONDS = 300
_INSTEAD = "use the source-level checks, without --backend amd"


@dataclass(frozen=True)
class Plant:
    name: str
    cause: Cause
    arguments: tuple[str, str, str]
    """Those of planted.hip."""


PLANTS = (
    Plant("NaN", Cause.INVALID, ("product", "inf", "0")),
    Plant("NaN in single precision", Cause.INVALID, ("float_product", "inf", "0")),
    Plant("division by zero", Cause.DIVISION_BY_ZERO, ("reciprocal", "0", "0")),
    Plant("overflow", Cause.OVERFLOW, ("product", "1e300", "1e300")),
    Plant("underflow", Cause.UNDERFLOW, ("product", "1e-300", "1e-10")),
    Plant("subnormal operand", Cause.INPUT_SUBNORMAL, ("product", "1e-310", "1e300")),
    Plant("integer division by zero", Cause.INTEGER_DIVISION_BY_ZERO, ("integer_quotient", "1", "0")),
)


def prove_traps(
    job: Job, build: Build, targets: Collection[str], kinds: Collection[Kind], session: Session, runner: Runner
) -> None:
    """Raises `CielError` unless each planted exception of these `kinds` traps, in code built for `targets`."""
    plants = [plant for plant in PLANTS if kind_of(plant.cause) in kinds]
    if not plants:
        raise CielError(f"AMD's traps show none of the kinds that you chose; {_INSTEAD}")
    flags = ("-w", *(f"--offload-arch={target}" for target in sorted(targets)))
    unit = Unit("planted.hip", str(NATIVE / "planted.hip"), job.folder, Language.HIP, flags)
    plain = DirectBuild(replace(job, sources=(unit.key,), args=()), [unit], build.compiler, build.workspace, runner)
    planted = TrappingBuild(plain, runner)
    [executable] = planted.link({n: listing.inject(n) for n, listing in enumerate(planted.listings)}).overlay.values()
    missed = []
    for plant in plants:
        outcome = session.debug([str(executable), *plant.arguments], executable.parent, build.plain.env, _SECONDS)
        if isinstance(outcome, End) and outcome != End("exited", 0):
            said = session.last.errors.strip()[-1000:] if session.last else ""
            raise CielError(
                f"Ciel's test of the traps, built for {', '.join(sorted(targets))}, did not run to a trap "
                f"({outcome.ending}, {outcome.status}), so your program was not run. Check that --offload-arch names "
                f"this GPU and that rocgdb can debug it, or {_INSTEAD}\n{said}".strip()
            )
        if not (isinstance(outcome, Trap) and plant.cause in outcome.causes and outcome.place):
            missed.append(plant)
    if missed:
        raise CielError(_refusal(missed, plants))


def _refusal(missed: Collection[Plant], tried: Collection[Plant]) -> str:
    working = {kind_of(plant.cause) for plant in tried} - {kind_of(plant.cause) for plant in missed}
    narrower = f"watch only what does trap, with --kinds={','.join(sorted(working))}, or " if working else ""
    return (
        f"exceptions that Ciel planted as a test did not trap on this GPU ({', '.join(p.name for p in missed)}), so "
        f"finding none in your program would mean nothing, and it was not run; {narrower}{_INSTEAD}"
    )
