"""Keeps the order in which a library adds from being taken for a fault in the user's arithmetic.

The host runner follows CUB 3.0 on compute capabilities 6.0 to 9.0 where CUB has one order. Its device-wide scans have
none, and other GPUs and releases have their own. So when a GPU disagrees with the host runner, the host's program runs
twice more with those sums grouped differently, once rounded up and once down. If either changes its output, the two
sides cannot be compared. The last bits of cuRAND's normal numbers are varied in the same runs.
"""

from typing import TYPE_CHECKING

from ciel import portable
from ciel.errors import CielError
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device
from ciel.toolchain.process import Runner

if TYPE_CHECKING:
    from ciel.sides.baseline import Baseline

_FOLLOWED_GPUS = range(60, 91)
_FOLLOWED_NVCC = "release 13.0,"
"""The one that comes with CUB 3.0."""


def refuse_unknown_order(baseline: "Baseline") -> None:
    """Raises `CielError` if the sides differ, and the output depends on an order that the host runner cannot know."""
    for side, other in ((baseline.good, baseline.bad), (baseline.bad, baseline.good)):
        if side.build.compiler.device is not Device.HOST or not other.build.compiler.uses_gpu:
            continue
        has_sums = any(portable.REGROUPING_MARK in path.read_bytes() for path in side.build.objects.values())
        if not has_sums or baseline.agree(baseline.good_run, baseline.bad_run):
            return
        trials = portable.regrouping_environments(_adds_as_followed(other.build.compiler, other.context.runner))
        runs = (side.run(side.build.plain, baseline.timeout(side), variables) for variables in trials)
        if not all(baseline.repeats(baseline.plain_run(side), run) for run in runs):
            raise CielError(
                f"{side.text!r} cannot give this program's result on the CPU: the output depends on the order in which "
                "Thrust or CUB adds, or on the last bits of cuRAND's normal numbers, and the host runner cannot know "
                f"those of {other.text!r}. Use a GPU compiler as this side, such as `nvcc -O0 --fmad=false`, or allow "
                "for them with --rtol"
            )


def _adds_as_followed(compiler: Compiler, runner: Runner) -> bool:
    architecture = compiler.gpu_architecture
    is_followed_gpu = architecture is not None and int(architecture.strip("sm_a")) in _FOLLOWED_GPUS
    return is_followed_gpu and _FOLLOWED_NVCC in compiler.configuration.version(runner)
