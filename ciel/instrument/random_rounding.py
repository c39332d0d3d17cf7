"""The probe that promotes sites exactly, in a build whose runs can also be told to round them at random."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.promotion import fortran_runtime, promoted_fortran, promotion_runtime
from ciel.instrument.registers import fewer_registers
from ciel.promote.exact import Route, promote_exactly
from ciel.promote.promotion import HEADER, RANDOM_FLAGS, RANDOM_RUNTIME, Strength, header_parts
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device

# `float sum; sum += 0.1;` rounds when it stores, which is no site of its own.
_ROUTE = Route(numbers_stores=True)
_WRAPPED = ("cudaDeviceReset", "cudaLaunchKernelExC", "cudaLaunchCooperativeKernel")
_ASSEMBLY = RANDOM_RUNTIME.with_name("random_x86_64.S")
_FEW_SITES = 1000
"""In a unit whose kernels can have the quick paths in line, and still compile in seconds."""
LONG_RUN = 0.04
"""Seconds of a plain run from which Ciel's own C code repays the time to optimise it."""


@dataclass(frozen=True)
class RandomRounding(Probe):
    """A run that is not steered gives what one with `Promotion(sites)` does. `ciel.rounding` steers."""

    sites: Points
    on_gpu: bool = False
    run_seconds: float = 0.0
    """Of the plain program. It decides only whether the runtime is worth the time to optimise it."""
    in_line: bool = False
    """Whether kernels are to run quicker and take longer to compile. They give the same bits."""

    def points(self) -> Points:
        return self.sites

    def kind(self) -> Hashable:
        """On the host, a site compiles here if it does when promoted."""
        return type(self) if self.on_gpu else Strength.EXACT

    def change(self, target: Target, points: Points) -> Change:
        sites, compiler = target.sites(points), target.side.build.compiler
        edits = [(site.file, edit) for site, number in sites.items() for edit in promote_exactly(site, number, _ROUTE)]
        defines = {name for site in sites for name in header_parts(site, Strength.EXACT)}
        flags = []
        if compiler.device is Device.NVIDIA and target.unit.language.has_kernels:
            flags = fewer_registers(target.side)
            if self.in_line and len(sites) <= _FEW_SITES:
                defines.add("CIEL_ROUNDS_IN_LINE")
        return Change(edits, (HEADER,), {*defines, "CIEL_ROUNDS_RANDOMLY"}, flags)

    def change_fortran(self, target: Target, points: Points) -> Change:
        return promoted_fortran(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        objects = [promotion_runtime(compiler), *self._objects(compiler), *fortran_runtime(compiler)]
        if compiler.device is not Device.NVIDIA:
            return Runtime(objects)
        wraps = [word for name in _WRAPPED for word in ("-Xlinker", f"--wrap={name}")]
        return Runtime(objects, [*wraps, "-lpthread"])

    def _objects(self, compiler: Compiler) -> list[Path]:
        """What rounding at random adds to the runtime of promotion."""
        defines = ["-DCIEL_STEERS_KERNELS"] if compiler.device is Device.NVIDIA else []
        if self.run_seconds >= LONG_RUN:
            defines.append("-DCIEL_RUNS_LONG")
        return [compiler.support_object(RANDOM_RUNTIME, *RANDOM_FLAGS, *defines), compiler.support_object(_ASSEMBLY)]
